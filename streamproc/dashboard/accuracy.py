"""How past forecasts turned out."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean, median
from typing import NamedTuple

from streamproc.dashboard.board import Post


class Scored(NamedTuple):
    window_s: float
    predicted: float
    final: int
    covered: bool


class Window(NamedTuple):
    window_s: float
    forecasts: int
    median_error: float
    coverage: float


class Accuracy(NamedTuple):
    scored: list[Scored]
    windows: list[Window]
    hot: int
    early: int
    """Alerts that came before the hot size."""
    right: int
    """Those of them that reached it."""


def accuracy(posts: Iterable[Post]) -> Accuracy:
    settled = [(post, post.outcome) for post in posts if post.outcome]
    scored = [
        Scored(
            each.window_s,
            each.predicted_size,
            outcome.final_size,
            each.low <= outcome.final_size <= each.high,
        )
        for _, outcome in settled
        for each in outcome.forecasts
        if each.predicted_size is not None and each.low is not None and each.high is not None
    ]
    by_window: dict[float, list[Scored]] = defaultdict(list)
    for each in scored:
        by_window[each.window_s].append(each)
    early = [outcome.hot for post, outcome in settled if post.alert and post.alert.trigger == "forecast"]
    windows = [_window(*group) for group in sorted(by_window.items())]
    return Accuracy(scored, windows, sum(outcome.hot for _, outcome in settled), len(early), sum(early))


def _window(window_s: float, scored: list[Scored]) -> Window:
    errors = (abs(each.predicted - each.final) / max(each.final, 1) for each in scored)
    return Window(window_s, len(scored), median(errors), fmean(each.covered for each in scored))
