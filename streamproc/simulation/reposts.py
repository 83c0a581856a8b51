"""How posts spread: each share catches some followers' eyes, and those who like its topic pass it on.

A user's attention is split among all whom they follow. So a denser graph spreads posts no further,
and the work follows the number of reposts, not of edges.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Floats, Ints
from streamproc.simulation.follows import Follows
from streamproc.simulation.lottery import Lottery
from streamproc.simulation.people import People
from streamproc.simulation.posts import Posts

GLANCES = 1.3  # that a share of ordinary appeal gets from an audience of average size
HOP_FADE = 0.88  # a post draws less attention with each hop from its author
STALE_S = 12 * 3_600.0  # the age at which a post has lost half its pull
DELAY_SIGMA = 1.5  # of one user's delays
LEAST_DELAY_S = 3.0


class Shares(NamedTuple):
    """Posts or reposts."""

    cascade: Ints
    user: Ints
    parent: Ints
    time_s: Floats

    def take(self, rows: Ints) -> "Shares":
        return Shares(self.cascade[rows], self.user[rows], self.parent[rows], self.time_s[rows])


def draw_reposts(people: People, follows: Follows, posts: Posts, end_s: float, rng: Generator) -> Shares:
    """Grow all cascades together, one hop at a time."""
    following = np.bincount(follows.follower, minlength=len(people))
    attention = people.activity[follows.follower] / following[follows.follower]
    audiences = Lottery(follows.target, attention, len(people))

    shares = Shares(np.arange(len(posts.author)), posts.author, posts.author, posts.time_s)
    taken = shares.cascade * len(people) + shares.user
    hops: list[Shares] = []
    while not hops or len(shares.user):
        pull = GLANCES * HOP_FADE ** len(hops) * posts.appeal[shares.cascade]
        seen = shares.take(np.repeat(np.arange(len(pull)), rng.poisson(pull * audiences.totals[shares.user])))
        reader = follows.follower[audiences.draw(seen.user, rng)]
        delay_s = LEAST_DELAY_S + people.reaction_s[reader] * rng.lognormal(0, DELAY_SIGMA, len(reader))
        glances = Shares(seen.cascade, reader, seen.user, seen.time_s + delay_s)

        keen = (rng.random(len(reader)) < _repost_chance(glances, people, posts)) & (glances.time_s < end_s)
        shares, taken = _newcomers(glances.take(np.flatnonzero(keen)), taken, len(people))
        hops.append(shares)
    return Shares._make(np.concatenate(column) for column in zip(*hops, strict=True))


def _repost_chance(glances: Shares, people: People, posts: Posts) -> Floats:
    age_s = glances.time_s - posts.time_s[glances.cascade]
    return people.liking(glances.user, posts.topic[glances.cascade], glances.time_s) / (1 + age_s / STALE_S)


def _newcomers(shares: Shares, taken: Ints, users: int) -> tuple[Shares, Ints]:
    """Each user's first share of each cascade that they aren't in yet, and the places now taken."""
    shares = shares.take(np.argsort(shares.time_s, kind="stable"))
    places, first = np.unique(shares.cascade * users + shares.user, return_index=True)
    free = ~np.isin(places, taken, assume_unique=True)
    return shares.take(first[free]), np.concatenate([taken, places[free]])
