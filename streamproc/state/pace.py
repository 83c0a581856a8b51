"""How large a cascade usually is at each age, learned from those that have ended."""

from bisect import bisect_right
from math import expm1, log, log1p

import numpy as np
from msgspec import Struct

AGES_MS = [1000 * 2**power for power in range(32)]
LOG_AGES = np.log(AGES_MS)
MEMORY = 1000
LEAST_CASCADES = 10


class UsualPace(Struct):
    """A running mean of log(size + 1) at each of `AGES_MS`, over about the last `MEMORY` cascades."""

    cascades: int = 0
    log_sizes: list[float] = []

    def add(self, ages_ms: list[int]) -> None:
        self.cascades += 1
        weight = 1 / min(self.cascades, MEMORY)
        self.log_sizes = [
            mean + weight * (log1p(bisect_right(ages_ms, age_ms)) - mean)
            for mean, age_ms in zip(self.log_sizes or [0.0] * len(AGES_MS), AGES_MS, strict=True)
        ]

    def multiple(self, size: int, age_ms: int) -> float | None:
        """A size as a multiple of the usual one, which is taken to be at least 1."""
        if self.cascades < LEAST_CASCADES:
            return None
        return round(size / max(expm1(np.interp(log(age_ms + 1), LOG_AGES, self.log_sizes)), 1), 2)
