"""What the page shows, for one search."""

from heapq import nlargest
from typing import NamedTuple

from streamproc.dashboard.accuracy import Accuracy, accuracy
from streamproc.dashboard.board import SETTLED_KEPT, Post, newest
from streamproc.dashboard.stories import Story, stories

RISING_SHOWN = 50
ALERTS_GROUPED = 300
OUTCOMES_SHOWN = 6


class View(NamedTuple):
    now: float | None
    """The latest event time that is known."""
    rising: list[Post]
    watched: int
    """All that are rising, shown or not."""
    stories: list[Story]
    settled: list[Post]
    accuracy: Accuracy


def view(posts: list[Post], clock_s: float | None, query: str, within_s: float) -> View:
    times = [(post.outcome or post.latest).time for post in posts]
    now = max(times + ([] if clock_s is None else [clock_s]), default=None)
    if terms := query.casefold().split():
        posts = [post for post in posts if _matches(post, terms)]
    rising = [post for post in posts if not post.outcome and post.posted >= (now or 0) - within_s]
    settled = newest(SETTLED_KEPT, (post for post in posts if post.outcome))
    return View(
        now,
        nlargest(RISING_SHOWN, rising, key=lambda post: (post.expected_size, post.posted)),
        len(rising),
        stories(newest(ALERTS_GROUPED, (post for post in posts if post.alert))),
        sorted(settled, key=lambda post: not post.alert)[:OUTCOMES_SHOWN],
        accuracy(settled),
    )


def _matches(post: Post, terms: list[str]) -> bool:
    said = f"{post.text} @{post.author} {post.id}".casefold()
    return all(term in said for term in terms)
