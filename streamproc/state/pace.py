"""How large a cascade usually is at each age, learned from those that have ended."""

from math import expm1, log

import numpy as np
from msgspec import Struct

from streamproc.arrays import Floats

AGES_S = 2.0 ** np.arange(32)
LOG_AGES = np.log(1000 * AGES_S)
MEMORY = 1000
LEAST_CASCADES = 10


class UsualPace(Struct):
    """A running mean of log(size + 1) at each of `AGES_S`, over about the last `MEMORY` cascades."""

    cascades: int = 0
    log_sizes: list[float] = []

    def add(self, ages_s: Floats) -> None:
        self.cascades += 1
        means, sizes = np.array(self.log_sizes or 0.0), np.log1p(ages_s.searchsorted(AGES_S, "right"))
        self.log_sizes = (means + (sizes - means) / min(self.cascades, MEMORY)).tolist()

    def multiple(self, size: int, age_ms: int) -> float | None:
        """A size as a multiple of the usual one, which is taken to be at least 1."""
        if self.cascades < LEAST_CASCADES:
            return None
        return round(size / max(expm1(np.interp(log(age_ms + 1), LOG_AGES, self.log_sizes)), 1), 2)
