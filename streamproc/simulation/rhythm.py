"""The daily rhythm, as a clock that runs fast in the evening and slowly at night.

Posts and reactions come at an even pace in *busy time*. A whole day is as long in busy time as on the wall.
"""

import numpy as np

from streamproc.arrays import Floats

DAY_S = 86_400.0
PEAK_S = 18 * 3_600.0  # the busiest time of day
SWING = 0.65  # the pace moves this far above and below its mean
RADIANS_PER_S = 2 * np.pi / DAY_S


def busy_time(wall_s: Floats) -> Floats:
    """Integrate the pace, 1 + SWING cos(angle past the peak), from midnight of the first day."""
    wave = np.sin(RADIANS_PER_S * (wall_s - PEAK_S)) + np.sin(RADIANS_PER_S * PEAK_S)
    busy_s: Floats = wall_s + SWING / RADIANS_PER_S * wave
    return busy_s


def wall_time(busy_s: Floats) -> Floats:
    """Invert `busy_time`."""
    minutes_s = np.arange(0, DAY_S + 1, 60)
    days, rest_s = np.divmod(busy_s, DAY_S)
    wall_s: Floats = days * DAY_S + np.interp(rest_s, busy_time(minutes_s), minutes_s)
    return wall_s
