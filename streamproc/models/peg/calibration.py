"""Makes a new PEG's sizes sane, by fitting its last biases and its outside term with all else held."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.optimize import least_squares

from peg_core.model import SCALES, Outside, Peg
from streamproc.arrays import Floats, Ints
from streamproc.models.peg.examples import Outcome

LEVEL_PRIOR = 0.2  # keeps a term that the examples don't want from vanishing altogether
SLOPE_PRIORS = (0.5, 2.0, 8.0)
MOST_WEIGHT = 10.0


class Table(NamedTuple):
    """A row for each example."""

    windows: Ints
    observed: Floats
    inside: Floats
    finals: Floats
    scales: Floats

    @classmethod
    def of(cls, peg: Peg, outcomes: Iterable[Outcome]) -> Self:
        parts = [
            (
                cascades.windows,
                cascades.observed,
                forecast.activation.inside,
                finals,
                peg.scales(cascades, forecast.activation),
            )
            for _, cascades, forecast, finals, _ in outcomes
        ]
        return cls._make(torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True))

    def errors(self, weights: Floats, centre: Floats) -> Floats:
        """Relative errors, for `weights` [windows, (the bias's shift, the rate, the slopes)].

        The last layer's states are still small, so a shift of its bias multiplies them by the exponential.
        """
        own = weights.reshape(len(centre), -1)[self.windows]
        log_rates = own[:, 1] + (own[:, 2:] * (self.scales - centre[self.windows])).sum(axis=1)
        sizes = self.observed + self.inside * np.exp(own[:, 0]) + self.observed * np.exp(log_rates)
        errors: Floats = (sizes - self.finals) / self.finals.clip(min=1)
        return errors


@torch.no_grad()
def calibrate(peg: Peg, training: Iterable[Outcome], validation: Iterable[Outcome]) -> None:
    fit_outside(peg.outside, peg.last_gate.bias, Table.of(peg, training), Table.of(peg, validation))


@torch.no_grad()
def fit_outside(outside: Outside, bias: torch.Tensor, past: Table, recent: Table) -> None:
    """Fit for MRSE. Slopes learned from the past can mislead, so validation says how far to shrink them."""
    members = past.windows == np.arange(len(bias))[:, None]
    centre = members @ past.scales / members.sum(axis=1, keepdims=True).clip(min=1)
    fits = [_fit(past, centre, prior) for prior in SLOPE_PRIORS]
    best = torch.from_numpy(min(fits, key=lambda weights: np.square(recent.errors(weights, centre)).sum()))
    bias.add_(best[:, 0].to(bias.device))
    outside.rate.copy_(best[:, 1])
    outside.slopes.copy_(best[:, 2:])
    outside.centre.copy_(torch.from_numpy(centre))


def _fit(table: Table, centre: Floats, slope_prior: float) -> Floats:
    priors = np.tile([LEVEL_PRIOR] * 2 + [slope_prior] * SCALES, len(centre))

    def residuals(weights: Floats) -> Floats:
        return np.concatenate([table.errors(weights, centre), priors * weights])

    weights: Floats = least_squares(residuals, np.zeros_like(priors), bounds=(-MOST_WEIGHT, MOST_WEIGHT)).x
    return weights.reshape(len(centre), -1)
