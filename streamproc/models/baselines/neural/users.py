"""How the neural baselines see a user.

Their papers embed the users of one fixed graph. In a live graph most users are new, so here an embedding is
a function of the user's degrees and activity, plus a vector of their own for those who recur the most.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary
from zlib import crc32

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from peg_core.sparse import beside
from streamproc.arrays import Floats, Mask, Rows
from streamproc.models.peg.recording import Versions
from streamproc.state.network import Network

TRAITS, WIDTH = 5, 8
REGULARS = 1024
STRANGER = -1  # the key of a user whom the network doesn't know

_KEYS: WeakKeyDictionary[Network, Versions] = WeakKeyDictionary()


def keys_of_names(names: Iterable[str]) -> Rows:
    """A hash of each name. Unlike a row, it is the same in every network."""
    return np.array([crc32(name.encode()) >> 1 for name in names], np.int32)


def keys_of_rows(rows: Rows, network: Network) -> Rows:
    def hashed(stale: Rows) -> Rows:
        return keys_of_names(network.names[stale])

    return _KEYS.setdefault(network, Versions()).get(rows, network.history_stamps, hashed)


class Users(NamedTuple):
    keys: Rows  # [users]
    traits: NDArray[np.float32]  # [users, TRAITS]

    @classmethod
    def of(cls, rows: Rows, roles: Floats | Mask, network: Network) -> Self:
        """A stranger's row is -1. `roles` is one number for each user's part in the cascade."""
        known = rows >= 0
        keys, shared = np.full(len(rows), STRANGER, np.int32), np.zeros(len(rows))
        keys[known] = keys_of_rows(rows[known], network)
        shared[known] = (network.histories[rows[known]] >= 0).sum(axis=1)
        counts = np.log1p([network.graph.audiences.sizes(rows), network.graph.sources.sizes(rows), shared])
        return cls(keys, np.vstack([counts / 2, known, roles], dtype=np.float32).T)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls._make(np.concatenate(column) for column in zip(*parts, strict=True))


class Embedding(nn.Module):
    regulars: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.traits = nn.Linear(TRAITS, WIDTH)
        self.own = nn.Parameter(torch.zeros(REGULARS, WIDTH))
        self.register_buffer("regulars", torch.full((REGULARS,), STRANGER - 1, dtype=torch.int32))  # sorted

    def choose_regulars(self, seen: Iterable[Users]) -> None:
        keys, counts = np.unique_counts(np.concatenate([each.keys for each in seen]))
        chosen = np.sort(keys[np.lexsort((keys, -counts))[:REGULARS]])
        self.regulars[REGULARS - len(chosen) :] = beside(self.regulars, chosen)

    def forward(self, users: Users) -> Tensor:
        """[users, WIDTH]."""
        keys, traits = beside(self.own, users.keys), beside(self.own, users.traits).to(self.own.dtype)
        places = torch.searchsorted(self.regulars, keys).clamp(max=REGULARS - 1)
        own = self.own.index_select(0, places) * (self.regulars[places] == keys)[:, None]
        return torch.tanh(self.traits(traits) + own)
