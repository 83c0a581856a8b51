"""What peg-plus measures of a cascade. A measure is NaN where the events don't give what it needs.

Ages are shares of the window and counts are shares of the size, so every window informs the others.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamproc.arrays import Floats, Ints
from streamproc.models.interface import Observation
from streamproc.models.plus.batch import Batch
from streamproc.models.plus.wording import style
from streamproc.state.records import AUTHORED, REPOSTED

EARLY = np.array([1 / 64, 1 / 16, 1 / 4, 1 / 2])[:, None]
LATE = np.array([1 / 4, 1 / 2, 3 / 4])[:, None]
FADES = np.array([50, 16, 6, 2])[:, None]
FIRST = np.array([1, 5])[:, None]  # the reposts whose ages are measured, from the first
LAST = np.array([0, 2])[:, None]  # and from the latest
HARMONICS = np.array([1, 2])[:, None]
INSTANT = 0.002  # keeps the logarithm of an age finite
DAY_S = 86_400


class Features(NamedTuple):
    """One row for each observation."""

    observed: Floats
    window_s: Floats
    posted_s: Floats
    texts: NDArray[np.object_]
    pace: NDArray[np.float32]  # the log size, then the timing and reach that set the growth's scale
    context: NDArray[np.float32]  # shape, track records and style, which adjust it

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> Self:
        batch, texts = Batch(observations), [each.text for each in observations]
        return cls(
            batch.size,
            batch.window_s,
            np.array([each.posted_s for each in observations], dtype=np.float64),
            np.array(texts, dtype=object),
            np.vstack([*_timing(batch), *_time_of_day(batch), *_reach(batch)], dtype=np.float32).T,
            np.vstack([*_shape(batch), *_track_records(batch), style(texts).T], dtype=np.float32).T,
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls._make(np.concatenate(column) for column in zip(*parts, strict=True))

    def take(self, rows: Ints) -> Self:
        return type(self)._make(column[rows] for column in self)

    def beside(self, medians: Floats) -> Floats:
        """What a later step is told of each forecast: its log growth, and the size and age so far."""
        return np.stack([medians, np.log(self.observed), np.log(self.window_s)], axis=1)


def _timing(batch: Batch) -> list[Floats]:
    ages, size = batch.ages, batch.size
    gaps = np.diff(ages, prepend=0) * batch.reposted
    return [
        np.log(size),
        np.log(batch.window_s),
        np.log(batch.total(batch.recency) + 0.3),
        batch.mean(ages <= EARLY),
        np.log((batch.total(ages > LATE) + 0.5) / size),
        np.log((batch.total(np.exp(FADES * (ages - 1))) + 0.3) / size),
        batch.mean(ages),
        batch.mean(np.log(ages + INSTANT)),
        np.log(ages[np.minimum(batch.authors + FIRST, batch.latest)] + INSTANT),
        np.log(1 - ages[np.maximum(batch.latest - LAST, batch.authors)] + INSTANT),
        np.log(batch.most(gaps) + INSTANT),
        batch.mean(np.log(gaps * size[batch.cascade] + 0.01)),  # low where reposts come in bursts
    ]


def _time_of_day(batch: Batch) -> list[Floats]:
    angles = HARMONICS * (batch.now_s % DAY_S) * (2 * np.pi / DAY_S)
    return [np.sin(angles), np.cos(angles)]


def _reach(batch: Batch) -> list[Floats]:
    """The author's audience, and the reposters': all of it, the part reached lately, and the largest."""
    given = np.isfinite(batch.followers)
    followers = np.where(given, batch.followers, 0)
    author = np.log1p(batch.followers[batch.authors])
    audiences = np.log1p(
        [batch.total(followers), batch.total(followers * batch.recency), batch.most(followers)]
    )
    audiences[:, batch.total(given) == 0] = np.nan
    return [author, author - np.log(batch.size), audiences, audiences[0] - np.log(batch.size)]


def _shape(batch: Batch) -> list[Floats]:
    """How far the post has travelled beyond its author's followers, and through how few users."""
    size, recency = batch.size, batch.recency
    direct, relayed = batch.parents == 0, batch.parents > 0
    parents = batch.authors[batch.cascade] + batch.parents * relayed
    children = np.bincount(parents, relayed, len(parents)).astype(np.float64)
    measures = np.array(
        [
            batch.mean(direct),
            np.log((batch.total(relayed) + 0.5) / size),
            (batch.total(recency * direct) + 0.1) / (batch.total(recency) + 0.2),
            batch.mean(relayed & relayed[parents]),
            batch.mean(children > 0),
            np.log((batch.most(children) + 0.5) / size),
        ]
    )
    measures[:, batch.total(direct | relayed) == 0] = np.nan
    return [measures]


def _track_records(batch: Batch) -> list[Floats]:
    """How the author's earlier posts fared, and the posts that the reposters chose before."""
    posts, author = np.split(batch.records[batch.authors, AUTHORED].T, [1])
    author = _ratio(author, posts)

    veterans = batch.records[:, REPOSTED].T
    reposts = veterans[0]
    votes = veterans / (reposts + 1)  # row 0 weighs each reposter, from 0 for a newcomer towards 1
    everyone, lately = batch.total(votes), batch.total(votes * batch.recency)
    reposters = _ratio(everyone[1:], everyone[0])
    return [
        np.log1p(posts),
        author,
        author[0] - np.log(batch.size),
        batch.mean(reposts > 0),
        batch.mean(np.log1p(reposts)),
        reposters,
        reposters[0] - np.log(batch.size),
        lately[0] / (batch.total(batch.recency) + 0.1),
        _ratio(lately[1:], lately[0]),
    ]


def _ratio(sums: Floats, weights: Floats) -> Floats:
    return sums / np.where(weights > 0, weights, np.nan)
