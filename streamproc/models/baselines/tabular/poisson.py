"""Poisson processes whose rate fades as a power of time, fitted to each cascade's own reposts.

    dynamic:      rate(t) = c (t - t_peak + delay)^-gamma,   from the start of the busiest bin
    reinforced:   rate(t) = c (t + delay)^-gamma (1 - exp(-alpha (R_t + 1))),   for R_t reposts so far

Time is counted in bins of the window. For each gamma, c has its most likely value, and the growth is the
rate's integral up to the horizon. A few reposts say little of gamma, so the forecast is the mean of
log(growth + 1) over gamma's posterior, corrected by a line. Training chooses the normal prior and the line.
"""

from itertools import product, starmap
from operator import itemgetter
from typing import Self

import numpy as np
from msgspec import Struct, structs
from scipy.special import softmax

from streamproc.arrays import Floats
from streamproc.models.baselines.tabular.table import Table

GAMMAS = np.arange(0.05, 3, 0.1)  # skips 1, where the integral has another form
CENTRES, WIDTHS = GAMMAS[2:20:2], (0.02, 0.06, 0.2, 0.6)
MOST_ROWS = 2000  # ample for four numbers


class Poisson(Struct, frozen=True, tag=True):
    """Reads the count of reposts in each bin. It is the dynamic model where `alpha` is None."""

    horizon_s: float
    delay: float
    alpha: float | None = None
    centre: float = 1.0
    width: float = 1.0
    line: tuple[float, float] = (0.0, 1.0)  # its intercept and slope

    def fit(self, table: Table, validation: Table | None) -> Self:
        table = table.take(np.arange(len(table.observed))[-MOST_ROWS:])
        evidence = self._evidence(table)

        def trial(centre: float, width: float) -> tuple[float, Self]:
            logs = _posterior_mean(*evidence, centre, width)
            terms = np.column_stack([np.ones(len(logs)), logs])
            line = np.linalg.lstsq(terms, table.log_growth)[0]
            fitted = structs.replace(self, centre=centre, width=width, line=tuple(line.tolist()))
            return table.error(fitted._corrected(logs)), fitted

        return min(starmap(trial, product(CENTRES.tolist(), WIDTHS)), key=itemgetter(0))[1]

    def growth(self, table: Table) -> Floats:
        return self._corrected(_posterior_mean(*self._evidence(table), self.centre, self.width))

    def _corrected(self, logs: Floats) -> Floats:
        return np.expm1(np.maximum(self.line[0] + self.line[1] * logs, 0))

    def _evidence(self, table: Table) -> tuple[Floats, Floats]:
        """The log likelihood and log(growth + 1) under each gamma: both [rows, gammas]."""
        counts, bins = table.measures, table.measures.shape[1]
        if self.alpha is None:
            start = counts.argmax(axis=1, keepdims=True)
            places = start + np.arange(bins)
            weights = (places < bins).astype(np.float64)
            counts = np.take_along_axis(counts, places % bins, axis=1) * weights
        else:
            start = np.zeros((len(counts), 1), np.int64)
            weights = -np.expm1(-self.alpha * (counts.cumsum(axis=1) - counts / 2 + 1))

        masses = np.diff(self._integral(np.arange(bins + 1.0)[:, None]), axis=0)  # [bins, gammas]
        reposts, exposure = counts.sum(axis=1, keepdims=True), weights @ masses
        end = bins * self.horizon_s / table.window_s[:, None]
        growth = reposts / exposure * (self._integral(end - start) - self._integral(bins - 1.0 * start))
        if self.alpha is not None:  # solves dR = rate(t) dt
            unsaturated = np.exp(-self.alpha * (table.observed[:, None] + 1))
            growth += np.log1p(unsaturated * np.expm1(-self.alpha * growth)) / self.alpha
        return counts @ np.log(masses) - reposts * np.log(exposure), np.log1p(growth)

    def _integral(self, time: Floats) -> Floats:
        integral: Floats = (time + self.delay) ** (1 - GAMMAS) / (1 - GAMMAS)
        return integral


def _posterior_mean(log_likelihoods: Floats, values: Floats, centre: float, width: float) -> Floats:
    posterior = softmax(log_likelihoods - ((GAMMAS - centre) / width) ** 2 / 2, axis=1)
    mean: Floats = (posterior * values).sum(axis=1)
    return mean
