"""The graph among a cascade's sharers."""

import numpy as np

from peg_core.indexing import owners
from streamproc.arrays import Ints, Rows
from streamproc.models.interface import Observation
from streamproc.state.network import Network


def follows_among(rows: Rows, network: Network) -> Ints:
    """The network's edges among these users, as places in `rows`: [(followed, follower), edges]."""
    followed, counts = network.graph.sources.neighbours(rows)
    order = np.argsort(rows)
    places = order[np.searchsorted(rows, followed, sorter=order).clip(max=len(rows) - 1)]
    return np.stack([places, owners(counts)])[:, rows[places] == followed]


def parents(observation: Observation) -> Ints:
    """Whom each reposter reposted from: the author, where that is unknown."""
    return observation.parents[1:].clip(min=0)


def cascade_graph(observation: Observation, rows: Rows, network: Network) -> Ints:
    """The reposts and the follows among the sharers, each pair once and in order: [(from, to), edges]."""
    count = len(rows)
    reposts = np.stack([parents(observation), np.arange(1, count)])
    sources, targets = np.hstack([reposts, follows_among(rows, network)])
    return np.stack(np.divmod(np.unique(sources * count + targets), count))
