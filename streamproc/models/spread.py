"""Gives point models their interval and their probability."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np
from scipy.special import ndtr, ndtri

from streamproc.arrays import Floats
from streamproc.models.interface import Model, Observation, Prediction
from streamproc.state.network import Network

SCORES = ndtri(np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98]))
LOW, HIGH = 1, 5
LEAST_STEP = 1e-3  # keeps tied quantiles apart, so that they can be interpolated
LEAST_ERRORS = 20


class Spread(msgspec.Struct, frozen=True):
    """Quantiles of a point model's error in log(growth + 1), at the normal scores `SCORES`."""

    by_window_s: dict[float, list[float]]
    otherwise: list[float]

    @classmethod
    def normal(cls, deviation: float) -> Self:
        return cls({}, (deviation * SCORES).tolist())

    @classmethod
    def of_errors(cls, window_s: Floats, observed: Floats, predicted: Floats, final: Floats) -> Self:
        """Measure validation errors. A window with few of them borrows those of all windows."""
        errors = _log_growth(final, observed) - _log_growth(predicted, observed)
        finite = np.isfinite(errors)
        groups = {float(window): errors[finite & (window_s == window)] for window in np.unique(window_s)}
        return cls(
            {window: _quantiles(group) for window, group in groups.items() if len(group) >= LEAST_ERRORS},
            _quantiles(errors[finite]),
        )

    def around(self, sizes: Floats, observations: Sequence[Observation], hot_size: int) -> Prediction:
        observed = np.array([each.size for each in observations], dtype=np.float64)
        errors = np.array([self.by_window_s.get(each.window_s, self.otherwise) for each in observations])
        growths = _log_growth(sizes, observed)[:, None] + errors
        low, high = observed + np.expm1(growths[:, [LOW, HIGH]].T)
        needed = _log_growth(hot_size - 0.5, observed) - _log_growth(sizes, observed)
        return Prediction(sizes, low, high, ndtr(-_normal_score(needed, errors)))


class PointModel(Model):
    """A model that gives one size for each cascade."""

    spread: Spread

    @abstractmethod
    def sizes(self, observations: Sequence[Observation], network: Network) -> Floats: ...

    def predict(self, observations: Sequence[Observation], network: Network, hot_size: int) -> Prediction:
        return self.spread.around(self.sizes(observations, network), observations, hot_size)


def _log_growth(size: Floats | float, observed: Floats) -> Floats:
    return np.log1p(np.maximum(size - observed, 0))


def _quantiles(errors: Floats) -> list[float]:
    quantiles: list[float] = (np.quantile(errors, ndtr(SCORES)) + LEAST_STEP * SCORES).tolist()
    return quantiles


def _normal_score(values: Floats, quantiles: Floats) -> Floats:
    """Interpolate each value within its own row of quantiles, and extrapolate past the ends."""
    left = np.clip((quantiles <= values[:, None]).sum(axis=1) - 1, 0, len(SCORES) - 2)
    lower, upper = np.take_along_axis(quantiles, np.stack([left, left + 1], axis=1), axis=1).T
    scores: Floats = SCORES[left] + np.diff(SCORES)[left] * (values - lower) / (upper - lower)
    return scores
