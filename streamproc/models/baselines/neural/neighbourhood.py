"""A sample of the users within a few hops of a cascade's sharers, and the edges among them.

Three hops can cover a whole network, so each hop keeps only the `MOST_PER_HOP` users with the lowest keys,
and weighs them to stand for the rest. A neighbourhood with no wider hop is exact.
"""

from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np

from peg_core.indexing import Numbering, Roll
from streamproc.arrays import Floats, Rows
from streamproc.models.baselines.neural.users import Users, keys_of_rows
from streamproc.models.baselines.sharers import follows_among
from streamproc.models.interface import Observation
from streamproc.models.peg import inputs
from streamproc.state.network import Network

HOPS = 3
MOST_PER_HOP = 64
USER_WORK, EDGE_WORK = 2e-6, 6e-7

_NUMBERINGS: WeakKeyDictionary[Network, Numbering] = WeakKeyDictionary()


class Neighbourhood(NamedTuple):
    """The sharers come first. The last three fields are only for a net that reads text."""

    users: Users
    weights: Floats  # [users], how many each stands for, and 0 for a sharer
    edges: Rows  # [(followed, follower), edges], none of them into a sharer
    texts: tuple[str, ...] = ()  # the post's, then those in the histories
    histories: Rows = np.zeros((0, 0), np.int32)  # [users, slots], of places in `texts`, or -1
    topics: Floats = np.zeros((1, 0))  # [1 + users, K], the post's, then the mean of each history

    @classmethod
    def of(cls, observation: Observation, network: Network, with_texts: bool = False) -> Self:
        rows, weights = _sample(inputs.adopters([observation], network).users, network)
        edges = follows_among(rows, network).astype(np.int32)
        around = cls(Users.of(rows, weights == 0, network), weights, edges[:, weights[edges[1]] > 0])
        if not with_texts:
            return around
        posts, histories = inputs.distinct_posts(network.histories[rows])
        texts = observation.text, *(network.posts.texts[post] for post in posts.tolist())
        return around._replace(texts=texts, histories=histories + (histories >= 0))

    @property
    def work(self) -> float:
        return USER_WORK * len(self.weights) + EDGE_WORK * len(self.edges.T)


def _sample(sharers: Rows, network: Network) -> tuple[Rows, Floats]:
    roll = Roll(_NUMBERINGS.setdefault(network, Numbering()))
    roll.numbers(sharers)
    hops, weights, weight = [roll.users], [0.0], 1.0
    for _ in range(HOPS):
        nearer = len(roll.users)
        roll.numbers(network.graph.audiences.neighbours(hops[-1])[0])
        reached = roll.users[nearer:]
        if len(reached) > MOST_PER_HOP:
            weight *= len(reached) / MOST_PER_HOP
            reached = reached[np.argpartition(keys_of_rows(reached, network), MOST_PER_HOP)[:MOST_PER_HOP]]
        hops.append(reached)
        weights.append(weight)
    return np.concatenate(hops), np.repeat(weights, [len(hop) for hop in hops])
