"""What the tabular learners read."""

from typing import NamedTuple, Self

import numpy as np

from streamproc.arrays import Floats, Ints, Mask


class Table(NamedTuple):
    """One row for each observation."""

    measures: Floats  # [rows, columns]
    window_s: Floats
    observed: Floats
    final: Floats  # NaN when serving

    def take(self, rows: Ints | Mask) -> Self:
        return type(self)._make(column[rows] for column in self)

    @property
    def log_growth(self) -> Floats:
        return np.log1p(np.maximum(self.final - self.observed, 0))

    def error(self, growth: Floats) -> float:
        """The mean squared error in log(growth + 1)."""
        return float(np.mean((np.log1p(growth) - self.log_growth) ** 2))
