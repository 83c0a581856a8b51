"""Where the marks of each chart go, as shares of its width and height. The templates draw them."""

from math import log
from typing import NamedTuple

from streamproc.dashboard.accuracy import Scored
from streamproc.dashboard.board import Post

OBSERVED_SHARE = 0.6
DOTS = 400
ROUND_SIZES = [step * 10**power for power in range(10) for step in (1, 3)]


class Mark(NamedTuple):
    x: float
    y: float
    """From the top."""
    size: float = 0
    age_s: float = 0


class Curve(NamedTuple):
    seen: list[Mark]
    fan: list[Mark]
    """The low, median and high final sizes, if they are known."""


class Scatter(NamedTuple):
    dots: list[tuple[Mark, bool]]
    """With whether the interval held."""
    ticks: list[Mark]


def curve(post: Post) -> Curve:
    """The ages so far are to scale. The horizon, far beyond them, is at the right edge."""
    growth, latest = post.growth, post.latest
    seen = [(0.0, 0), *((each.window_s, each.observed_size) for each in growth)]
    fan = [size for size in (latest.low, latest.predicted_size, latest.high) if size is not None]
    top, oldest = max(1, *fan, *(size for _, size in seen)), latest.window_s or 1
    return Curve(
        [Mark(OBSERVED_SHARE * age / oldest, 1 - size / top, size, age) for age, size in seen],
        [Mark(1, 1 - size / top, size) for size in fan],
    )


def scatter(scored: list[Scored]) -> Scatter:
    """Final sizes against forecasts, on the same logarithmic scale."""
    pairs = [(max(each.predicted, 1), max(each.final, 1), each.covered) for each in scored[:DOTS]]
    sizes = [size for predicted, final, _ in pairs for size in (predicted, final)]
    least, most = min(sizes) / 1.3, max(sizes) * 1.3

    def mark(predicted: float, final: float) -> Mark:
        return Mark(log(predicted / least, most / least), 1 - log(final / least, most / least), final)

    return Scatter(
        [(mark(predicted, final), covered) for predicted, final, covered in pairs],
        [mark(size, size) for size in ROUND_SIZES if least <= size <= most],
    )
