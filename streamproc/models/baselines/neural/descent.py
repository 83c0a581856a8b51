"""Gradient descent with early stopping, within a budget that no machine's speed can change."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from streamproc.arrays import Floats
from streamproc.models.baselines.neural.net import Example, Net, S, batches

MOST_WORK, MOST_WORK_PER_EXAMPLE = 12.0, 4e-3  # in the units of `Scene.work`
STEP_WORK = 5e-3
MOST_EPOCHS = 12
CHECKS, PATIENCE = 8, 4
DECAY = 0.05


class Setting(NamedTuple):
    rate: float
    regulars: bool  # whether they learn vectors of their own


class Check(NamedTuple):
    """The forecasts for the validation examples, after a share of the descent."""

    error: float
    sizes: Floats
    setting: Setting
    done: float


def descend(
    net: Net[S], setting: Setting, training: Sequence[Example[S]], random: np.random.Generator
) -> Iterator[float]:
    """Yields the share that is done: at the start, and after each step."""
    net.embedding.own.requires_grad_(setting.regulars)
    optimizer = torch.optim.AdamW(net.parameters(), setting.rate, weight_decay=DECAY, fused=True)
    yield 0.0
    for batch, done in _schedule(training, random):
        optimizer.zero_grad()
        net.loss(batch).backward()
        if torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0).isfinite():
            optimizer.step()
        optimizer.param_groups[0]["lr"] = setting.rate * (1 - done)
        yield done


def best_stop(
    net: Net[S],
    setting: Setting,
    training: Sequence[Example[S]],
    validation: Sequence[Example[S]],
    random: np.random.Generator,
) -> Check:
    """The best point of the descent, which may be its start."""
    checks: list[Check] = []
    for done in descend(net, setting, training, random):
        if done * CHECKS >= len(checks):
            with torch.no_grad():
                sizes = torch.cat([net.sizes(batch) for batch in batches(validation)])
            checks.append(
                Check(float(net.error(sizes, validation)), sizes.double().cpu().numpy(), setting, done)
            )
            if np.argmin([each.error for each in checks]) < len(checks) - PATIENCE:
                break
    return min(checks, key=lambda check: check.error)


def _schedule(
    training: Sequence[Example[S]], random: np.random.Generator
) -> Iterator[tuple[Sequence[Example[S]], float]]:
    """Each batch, and the share of the budget that is spent with it."""
    budget, work, seen = min(MOST_WORK, MOST_WORK_PER_EXAMPLE * len(training)), 0.0, 0
    for _ in range(MOST_EPOCHS):
        for batch in batches([training[place] for place in random.permutation(len(training))]):
            work, seen = work + STEP_WORK + sum(each.scene.work for each in batch), seen + len(batch)
            yield batch, min(max(work / budget, seen / len(training) / MOST_EPOCHS), 1.0)
            if work >= budget:
                return
