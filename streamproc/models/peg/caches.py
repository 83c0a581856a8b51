"""Keeps posts' topics and users' preferences on the device, and recomputes only what has changed."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from peg_core.model import Peg
from peg_core.shape import Shape
from peg_core.sparse import beside, take
from streamproc.arrays import Ints, Rows
from streamproc.models.peg.inputs import distinct_posts, distinct_rows
from streamproc.models.peg.vocabulary import Vocabulary
from streamproc.state.network import Network
from streamproc.state.rows import grown

CHUNK = 4096


class Cache:
    """A vector for each row, good for as long as the row's stamp stays the same."""

    def __init__(self, width: int, device: torch.device) -> None:
        self._vectors = torch.empty(0, width, device=device)
        self._stamps: Ints = np.zeros(0, np.int64)

    def get(self, rows: Rows, stamps: Ints, compute: Callable[[Rows], Tensor]) -> Tensor:
        """The vectors of these distinct rows."""
        self._stamps = grown(self._stamps, len(stamps), 0)
        if missing := len(self._stamps) - len(self._vectors):
            self._vectors = torch.nn.functional.pad(self._vectors, (0, 0, 0, missing))
        stale = rows[self._stamps[rows] != stamps[rows]]
        for start in range(0, len(stale), CHUNK):
            chunk = stale[start : start + CHUNK]
            self._vectors[beside(self._vectors, chunk)] = compute(chunk)
            self._stamps[chunk] = stamps[chunk]
        return take(self._vectors, rows)


class Preferences:
    """One model's view of one network's users.

    `read` gives texts' topics, and `prefer` turns posts' topics and histories of them into preferences.
    """

    def __init__(
        self,
        read: Callable[[Sequence[str]], Tensor],
        prefer: Callable[[Tensor, Rows], Tensor],
        shape: Shape,
        device: torch.device,
    ) -> None:
        self._read, self._prefer = read, prefer
        self._topics, self._preferences = Cache(shape.topics, device), Cache(shape.embedding, device)

    @classmethod
    def of_peg(cls, peg: Peg, vocabulary: Vocabulary) -> Self:
        return cls(
            lambda texts: topics_of(texts, peg, vocabulary),
            lambda topics, histories: peg.preference(topics, beside(topics, histories)),
            peg.shape,
            peg.device,
        )

    def of(self, users: Rows, network: Network) -> Tensor:
        """[users, d], for distinct users."""
        return self._preferences.get(users, network.history_stamps, lambda rows: self._compute(rows, network))

    def _compute(self, users: Rows, network: Network) -> Tensor:
        def read(posts: Rows) -> Tensor:
            return self._read(network.posts.texts[posts].tolist())

        histories, places = distinct_rows(network.histories[users])
        posts, histories = distinct_posts(histories)
        return take(self._prefer(self._topics.get(posts, network.posts.stamps, read), histories), places)


def topics_of(texts: Sequence[str], peg: Peg, vocabulary: Vocabulary) -> Tensor:
    topics: Tensor = peg.topics(torch.from_numpy(vocabulary.bags(texts)).to(peg.device))
    return topics
