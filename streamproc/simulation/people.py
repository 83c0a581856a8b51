"""Who the users are: their communities, habits and tastes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Floats, Ints
from streamproc.simulation.rhythm import DAY_S

FAME_TAIL = 1.3  # Pareto exponent
ACTIVITY_SIGMA = 0.8
MEDIAN_REACTION_S = 7_200.0
REACTION_SIGMA = 0.7  # between users
MEDIAN_DRIFT_S = 21 * DAY_S
CONFORMITY = 0.85  # the chance that a favourite topic is the community's
FAVOURITE_LIKINGS = (1.0, 0.5)
IDLE_LIKING = 0.01  # for every other topic


@dataclass(frozen=True)
class People:
    """One row for each user."""

    community: Ints
    fame: Floats  # draws followers
    activity: Floats  # how much they post, follow and read
    reaction_s: Floats  # their median delay in seeing a post
    drift_s: Floats  # how long their early taste lasts
    early_taste: Floats  # [users, topics]
    late_taste: Floats  # [users, topics]

    @classmethod
    def draw(cls, users: int, topics: int, rng: Generator) -> Self:
        communities = max(1, round(np.sqrt(users) / 3))
        community = rng.integers(communities, size=users)
        themes = np.stack([np.resize(rng.permutation(topics), communities) for _ in FAVOURITE_LIKINGS])
        return cls(
            community=community,
            fame=(users / rng.permutation(np.arange(1, users + 1))) ** (1 / FAME_TAIL),
            activity=rng.lognormal(-(ACTIVITY_SIGMA**2) / 2, ACTIVITY_SIGMA, users),
            reaction_s=MEDIAN_REACTION_S * rng.lognormal(0, REACTION_SIGMA, users),
            drift_s=MEDIAN_DRIFT_S * rng.lognormal(0, 1, users),
            early_taste=_taste(themes[:, community], topics, rng),
            late_taste=_taste(themes[:, community], topics, rng),
        )

    def __len__(self) -> int:
        return len(self.community)

    def liking(self, users: Ints, topics: Ints, time_s: Floats) -> Floats:
        """From 0 to 1, as each user's taste moves from the early to the late. Arguments broadcast."""
        early = np.exp(-time_s / self.drift_s[users])
        liking: Floats = (
            early * self.early_taste[users, topics] + (1 - early) * self.late_taste[users, topics]
        )
        return liking


def _taste(themes: Ints, topics: int, rng: Generator) -> Floats:
    """`themes` is [favourites, users]: the topics of each user's community."""
    users = themes.shape[1]
    taste = np.full((users, topics), IDLE_LIKING)
    for theme, liking in zip(themes, FAVOURITE_LIKINGS, strict=True):
        cells = (
            np.arange(users),
            np.where(rng.random(users) < CONFORMITY, theme, rng.integers(topics, size=users)),
        )
        taste[cells] = np.maximum(taste[cells], liking)
    return taste
