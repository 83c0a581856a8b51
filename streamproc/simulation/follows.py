"""Who follows whom: mostly the famous, and mostly within one's own community."""

from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamproc.arrays import Ints
from streamproc.simulation.lottery import Lottery
from streamproc.simulation.people import People

LOCAL_SHARE = 0.85
RELAXATION = 0.8  # each round of draws is this much less choosy, so that even a complete graph fills


class Follows(NamedTuple):
    """Distinct edges, sorted by target."""

    target: Ints
    follower: Ints


def draw_follows(people: People, edges: int, rng: Generator) -> Follows:
    users = len(people)
    pairs = np.empty(0, dtype=np.int64)
    rounds = count()
    while len(pairs) < edges:
        target, follower = _candidates(people, edges, RELAXATION ** next(rounds), rng)
        fresh = np.setdiff1d((target * users + follower)[target != follower], pairs)
        pairs = np.concatenate([pairs, rng.permutation(fresh)[: edges - len(pairs)]])
    return Follows(*np.divmod(np.sort(pairs), users))


def _candidates(people: People, draws: int, choosiness: float, rng: Generator) -> tuple[Ints, Ints]:
    """Targets and their followers, with repeats. At a choosiness of 0 all pairs are as likely."""
    curiosity, fame = people.activity ** (choosiness / 2), people.fame**choosiness
    follower = rng.choice(len(people), draws, p=curiosity / curiosity.sum())
    target = rng.choice(len(people), draws, p=fame / fame.sum())

    members = np.argsort(people.community, kind="stable")
    neighbours = Lottery(people.community[members], fame[members], people.community.max() + 1)
    local = rng.random(draws) < LOCAL_SHARE * choosiness
    target[local] = members[neighbours.draw(people.community[follower[local]], rng)]
    return target, follower
