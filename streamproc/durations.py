"""Durations as people write them: `90m`, `1.5h`, `365d`."""

import re

UNITS_MS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
LONGEST_MS = 1000 * 365 * UNITS_MS["d"]


def parse_ms(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*(ms|[dhms])", str(text).strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not a duration such as 10s, 90m, 24h or 7d")
    duration_ms = float(match[1]) * UNITS_MS[match[2]]
    if duration_ms > LONGEST_MS:
        raise ValueError(f"{text!r} is longer than a thousand years")
    return round(duration_ms)


def spell(*durations_ms: int) -> str:
    """
    >>> spell(5_400_000, 10_800_000)
    '90m,3h'
    """
    return ",".join(
        next(f"{duration // size}{unit}" for unit, size in UNITS_MS.items() if duration % size == 0)
        for duration in durations_ms
    )
