"""How posts spread: each share catches some followers' eyes, and those who like its topic pass it on.

A user's attention is split among all whom they follow. So a denser graph spreads posts no further,
and the work follows the number of reposts, not of edges.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Floats, Ints, Mask
from streamproc.simulation.follows import Follows
from streamproc.simulation.lottery import Lottery
from streamproc.simulation.people import People
from streamproc.simulation.posts import Posts

GLANCES = 1.8  # that a share of ordinary appeal gets, for each unit of its audience's attention
HOP_FADE = 0.92  # a post draws less attention with each hop from its author
STALE_S = 24 * 3_600.0  # the age at which a post has lost half its pull
DELAY_SIGMA = 1.3  # of one user's delays
LEAST_DELAY_S = 3.0
RESERVE = 0.5  # the famous give their feeds less attention, by this power of their fame
FAN_SHARE = 0.15  # of follows: fans are notified, and hardly mind the topic
FAN_REACTION_S = 90.0
FAN_LIKING = 0.9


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
    attention = (people.activity / people.fame**RESERVE)[follows.follower] / following[follows.follower]
    audiences = Lottery(follows.target, attention, len(people))
    is_fan = rng.random(len(attention)) < FAN_SHARE

    shares = Shares(np.arange(len(posts.author)), posts.author, posts.author, posts.time_s)
    taken = shares.cascade * len(people) + shares.user
    hops: list[Shares] = []
    while not hops or len(shares.user):
        pull = GLANCES * HOP_FADE ** len(hops) * posts.appeal[shares.cascade]
        seen = shares.take(np.repeat(np.arange(len(pull)), rng.poisson(pull * audiences.totals[shares.user])))
        edge = audiences.draw(seen.user, rng)
        reader, fan = follows.follower[edge], is_fan[edge]
        reaction_s = np.where(fan, FAN_REACTION_S, people.reaction_s[reader])
        delay_s = LEAST_DELAY_S + reaction_s * rng.lognormal(0, DELAY_SIGMA, len(reader))
        glances = Shares(seen.cascade, reader, seen.user, seen.time_s + delay_s)

        keen = rng.random(len(reader)) < _repost_chance(glances, fan, people, posts)
        reposts = glances.take(np.flatnonzero(keen & (glances.time_s < end_s)))
        shares, taken = _newcomers(reposts, taken, len(people))
        hops.append(shares)
    return Shares._make(np.concatenate(column) for column in zip(*hops, strict=True))


def _repost_chance(glances: Shares, fan: Mask, people: People, posts: Posts) -> Floats:
    age_s = glances.time_s - posts.time_s[glances.cascade]
    liking = people.liking(glances.user, posts.topic[glances.cascade], glances.time_s)
    chance: Floats = np.maximum(liking, FAN_LIKING * fan) / (1 + age_s / STALE_S)
    return chance


def _newcomers(shares: Shares, taken: Ints, users: int) -> tuple[Shares, Ints]:
    """Each user's first share of each cascade that they aren't in yet, and the places now taken."""
    shares = shares.take(np.argsort(shares.time_s, kind="stable"))
    places, first = np.unique(shares.cascade * users + shares.user, return_index=True)
    free = ~np.isin(places, taken, assume_unique=True)
    return shares.take(first[free]), np.concatenate([taken, places[free]])
