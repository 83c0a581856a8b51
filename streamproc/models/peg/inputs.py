"""Puts observations and histories in the form that PEG takes."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from torch import Tensor

from peg_core.arrays import offsets
from peg_core.indexing import Groups
from peg_core.model import Cascades
from peg_core.sparse import beside
from streamproc.arrays import Floats, Ints, Rows
from streamproc.models.interface import Observation
from streamproc.state.network import Network


def adopters(observations: Sequence[Observation], network: Network) -> Groups:
    """The sharers whom the network knows."""
    rows = network.rows(list(chain.from_iterable(each.users for each in observations)))
    bounds = offsets(np.array([len(each.users) for each in observations]))
    return Groups(rows[rows >= 0], offsets(rows >= 0)[bounds])


def cascades(topics: Tensor, window_s: Floats, observed: Floats, windows_s: Sequence[float]) -> Cascades:
    """Each observation takes the nearest of the model's windows."""
    windows = np.abs(np.log(window_s[:, None] / np.array(windows_s))).argmin(axis=1)
    return Cascades(topics, beside(topics, windows), beside(topics, observed).to(topics.dtype))


def distinct_rows(table: Rows) -> tuple[Rows, Ints]:
    """A table's distinct rows, and where each of its rows is among them."""
    whole_rows = np.ascontiguousarray(table).view(np.dtype((np.void, table.itemsize * table.shape[1])))
    _, firsts, places = np.unique(whole_rows[:, 0], return_index=True, return_inverse=True)
    return table[firsts], places


def distinct_posts(histories: Rows) -> tuple[Rows, Rows]:
    """The posts in these histories, and the histories with each post as its place among them."""
    filled, renumbered = histories >= 0, histories.copy()
    posts, renumbered[filled] = np.unique(histories[filled], return_inverse=True)
    return posts, renumbered
