"""Fits all of PEG at once, within a budget of work that no dump and no machine's speed can change."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from peg_core.model import Peg, mrse
from streamproc.arrays import Floats, Ints
from streamproc.models.interface import Progress, Tuning
from streamproc.models.peg.examples import BATCH, Examples

MOST_WORK = 36.0  # in the units of `Outcome.work`
MOST_EPOCHS = 3
CHECKS = 4
SCALAR_PACE = 20  # times the learning rate


class Check(NamedTuple):
    """Some weights, and their forecasts for the validation examples."""

    error: float
    observations: Ints
    sizes: Floats
    weights: dict[str, Tensor]


def fit(
    peg: Peg,
    tuning: Tuning,
    training: Examples,
    validation: Examples,
    texts: Iterator[Tensor],
    random: np.random.Generator,
    progress: Progress,
) -> Check:
    """Leave PEG with the weights that did best on the validation examples."""
    scalars = peg.scalars()
    others = [weight for weight in peg.parameters() if not any(weight is each for each in scalars)]
    optimizer = torch.optim.Adam([{"params": scalars}, {"params": others}], fused=True)
    checks = [_check(peg, validation)]
    work = seen = done = 0.0
    for outcome in chain.from_iterable(map(training.shuffled, repeat(random))):
        for group, pace in zip(optimizer.param_groups, (SCALAR_PACE, 1), strict=True):
            group["lr"] = pace * tuning.learning_rate * (1 - done)
        optimizer.zero_grad()
        count = len(outcome.finals)
        loss = peg.loss(outcome.forecast.sizes, outcome.finals, next(texts), tuning.topic_weight)
        (loss * count / BATCH).backward()
        if torch.nn.utils.clip_grad_norm_(peg.parameters(), 1.0).isfinite():
            optimizer.step()
        work, seen = work + outcome.work, seen + count
        done = min(max(work / MOST_WORK, seen / training.count / MOST_EPOCHS), 1.0)
        progress(done)
        if done * CHECKS >= len(checks):
            checks.append(_check(peg, validation))
        if done == 1:
            break
    best = min(checks, key=lambda check: check.error)
    peg.load_state_dict(best.weights)
    return best


@torch.no_grad()
def _check(peg: Peg, validation: Examples) -> Check:
    parts = [(each.observations, each.forecast.sizes, each.finals) for each in validation.sample(MOST_WORK)]
    observations, sizes, finals = zip(*parts, strict=True)
    error = float(mrse(torch.cat(sizes), torch.cat(finals)))
    return Check(
        error,
        np.concatenate(observations),
        torch.cat(sizes).double().cpu().numpy(),
        deepcopy(peg.state_dict()),
    )
