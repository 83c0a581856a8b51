"""Gradient descent with early stopping, within a budget that no machine's speed can change."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Generic, NamedTuple

import numpy as np
import torch

from streamproc.arrays import Floats
from streamproc.models.baselines.neural.net import Example, Net, S, batches

MOST_WORK, MOST_WORK_PER_EXAMPLE = 12.0, 4e-3  # in the units of `Scene.work`
STEP_WORK = 5e-3
MOST_EPOCHS = 12
CHECKS, PATIENCE = 8, 3
DECAY = 0.05


class Setting(NamedTuple):
    rate: float
    regulars: bool  # whether they learn vectors of their own


class Check(NamedTuple, Generic[S]):
    """A copy of the net, and its forecasts for the validation examples."""

    error: float
    sizes: Floats
    net: Net[S]


@torch.no_grad()
def check(net: Net[S], validation: Sequence[Example[S]]) -> Check[S]:
    sizes = torch.cat([net.sizes(batch) for batch in batches(validation)])
    return Check(float(net.error(sizes, validation)), sizes.double().cpu().numpy(), deepcopy(net))


def descend(
    start: Check[S],
    setting: Setting,
    training: Sequence[Example[S]],
    validation: Sequence[Example[S]],
    random: np.random.Generator,
) -> Check[S]:
    """The best check on the way, which may be the start."""
    net, best, checks, idle = deepcopy(start.net), start, 0, 0
    net.embedding.own.requires_grad_(setting.regulars)
    optimizer = torch.optim.AdamW(net.parameters(), setting.rate, weight_decay=DECAY, fused=True)
    for batch, done in _schedule(training, random):
        optimizer.zero_grad()
        net.loss(batch).backward()
        if torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0).isfinite():
            optimizer.step()
        optimizer.param_groups[0]["lr"] = setting.rate * (1 - done)
        if done * CHECKS >= checks + 1:
            latest, checks = check(net, validation), checks + 1
            best, idle = (latest, 0) if latest.error < best.error else (best, idle + 1)
            if idle == PATIENCE:
                break
    return best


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
