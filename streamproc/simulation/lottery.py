"""Many weighted draws at once, each from its own group."""

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Floats, Ints


class Lottery:
    """Items with weights, split into groups. `group_of` gives each item's group, and must be sorted."""

    def __init__(self, group_of: Ints, weights: Floats, groups: int) -> None:
        self._ends = np.searchsorted(group_of, np.arange(groups + 1))
        self._running = np.concatenate([[0.0], np.cumsum(weights)])
        self.totals: Floats = np.diff(self._running[self._ends])

    def draw(self, groups: Ints, rng: Generator) -> Ints:
        """One item from each of these groups, none of which may be empty."""
        tickets = self._running[self._ends[groups]] + self.totals[groups] * rng.random(len(groups))
        past = np.searchsorted(self._running, tickets, side="right")
        items: Ints = np.minimum(past, self._ends[groups + 1]) - 1  # rounding can overshoot a group
        return items
