"""Standardises a table's columns."""

from typing import NamedTuple, Self

import numpy as np

from streamproc.arrays import Floats

MOST_DEVIATIONS = 4


class Scaler(NamedTuple):
    """A missing value becomes the mean, and no value leaves the range of training.

    So a column that training lacked is ignored, and one that serving lacks is read as ordinary.
    """

    mean: Floats
    gain: Floats
    least: Floats
    most: Floats

    @classmethod
    def fit(cls, table: Floats) -> Self:
        known = np.ma.masked_invalid(table)
        mean, deviation = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        gain = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 1e-6)
        ends = np.array([known.min(axis=0).filled(0), known.max(axis=0).filled(0)])
        return cls(mean, gain, *((ends - mean) * gain).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS))

    def __call__(self, table: Floats) -> Floats:
        scores = np.where(np.isnan(table), 0, (table - self.mean) * self.gain)
        return np.minimum(np.maximum(scores, self.least), self.most)
