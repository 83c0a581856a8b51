"""Many observations' sharers, laid end to end."""

from collections.abc import Sequence

import numpy as np

from streamproc.arrays import Floats, Mask
from streamproc.models.interface import Observation

RECENCY = 4  # a share's weight falls by e in each quarter of the window


class Batch:
    """Sums run in order within each cascade, so they come out the same to the bit in any batch."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        sharers = np.array([len(each.ages_s) for each in observations])
        self.authors = np.cumsum(sharers) - sharers  # [cascades], as indices of sharers
        self.latest = self.authors + sharers - 1
        self.size = sharers - 1.0
        self.window_s = np.array([each.window_s for each in observations], dtype=np.float64)
        self.now_s = np.array([each.posted_s for each in observations]) + self.window_s

        self.cascade = np.repeat(np.arange(len(sharers)), sharers)  # [sharers]
        self.parents = np.concatenate([each.parents for each in observations])
        self.followers = np.concatenate([each.followers for each in observations])
        self.records = np.concatenate([each.records for each in observations])
        self.ages = np.concatenate([each.ages_s for each in observations]) / self.window_s[self.cascade]
        self.recency = np.exp(RECENCY * (self.ages - 1))
        self.reposted = np.ones(len(self.ages), dtype=np.bool_)
        self.reposted[self.authors] = False

    def total(self, values: Floats | Mask) -> Floats:
        """Over each cascade's reposters: [..., sharers] -> [..., cascades]."""
        totals: Floats = np.add.reduceat(values * self.reposted, self.authors, axis=-1, dtype=np.float64)
        return totals

    def mean(self, values: Floats | Mask) -> Floats:
        means: Floats = self.total(values) / self.size
        return means

    def most(self, values: Floats) -> Floats:
        """The largest among each cascade's reposters, and at least 0."""
        return np.maximum.reduceat(values * self.reposted, self.authors, axis=-1)
