"""Which cascades are learned from, and which are tested."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from streamproc.durations import UNITS_MS, spell
from streamproc.errors import Mistake
from streamproc.formats.dump import Dump
from streamproc.formats.sorting import SortedEvents
from streamproc.messages.events import Kind
from streamproc.training import Key

TRAINING_SHARE, PAST_SHARE = 0.7, 0.8

Method = Literal["time", "random"]
PAST_ENDS = {"time": "the newest fifth of the posts, which is kept for testing", "random": "the dump ends"}


class Split(NamedTuple):
    past: Dump  # what trainers may watch
    test: frozenset[Key]
    validation: frozenset[Key] | None  # None leaves it to training, which takes the newest
    days: float  # that the stream takes to post as many cascades as are tested


def by_time(dump: Dump, horizon_ms: int) -> Split:
    """The newest fifth is tested. Trainers see no event from its first post on, and so no label either."""
    posts = _covered_posts(dump, horizon_ms)
    cut, _ = posts[int(len(posts) * PAST_SHARE)]
    if cut == dump.start:
        raise Mistake("nothing in the dump precedes its newest cascades: try `--split random`")
    past = SortedEvents(frame.filter(pl.col("time") < cut) for frame in dump.events)
    test = frozenset(post for post in posts if post[0] >= cut)
    return Split(replace(dump, events=past), test, None, _days(posts[-1][0] - cut))


def at_random(dump: Dump, horizon_ms: int, seed: int) -> Split:
    """The PEG paper's 70/10/20. It flatters, since models learn from cascades newer than those tested."""
    posts = _covered_posts(dump, horizon_ms)
    shuffled = [posts[place] for place in np.random.default_rng(seed).permutation(len(posts))]
    first, last = (int(len(posts) * share) for share in (TRAINING_SHARE, PAST_SHARE))
    days = _days(posts[-1][0] - posts[0][0]) * (1 - PAST_SHARE)
    return Split(dump, frozenset(shuffled[last:]), frozenset(shuffled[first:last]), days)


def _covered_posts(dump: Dump, horizon_ms: int) -> list[Key]:
    covered = (pl.col("kind") == Kind.POST.value) & (pl.col("time") + horizon_ms <= dump.end)
    posts = pl.concat([frame.filter(covered).select("time", "cascade") for frame in dump.events])
    if posts.is_empty():
        raise Mistake(f"no post is as old as the horizon, {spell(horizon_ms)}, when the dump ends")
    return list(posts.unique(maintain_order=True).iter_rows())


def _days(span_ms: int) -> float:
    return max(span_ms, 1) / UNITS_MS["d"]
