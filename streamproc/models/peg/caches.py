"""Keeps posts' topics and users' preferences on the device, and recomputes only what has changed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from peg_core.arrays import compiled
from peg_core.indexing import Groups, Numbering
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
        self._numbering = Numbering()

    def covering(self, rows: Rows, stamps: Ints, compute: Callable[[Rows], Tensor]) -> Tensor:
        """All the vectors, of which these rows' are up to date."""
        self._stamps = grown(self._stamps, len(stamps), 0)
        if missing := len(self._stamps) - len(self._vectors):
            self._vectors = torch.nn.functional.pad(self._vectors, (0, 0, 0, missing))
        stale = self._numbering.distinct(Groups.single(_stale(rows, self._stamps, stamps)))[0].users
        for start in range(0, len(stale), CHUNK):
            chunk = stale[start : start + CHUNK]
            self._vectors.index_copy_(0, beside(self._vectors, chunk).long(), compute(chunk))
            self._stamps[chunk] = stamps[chunk]
        return self._vectors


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
        def prefer(topics: Tensor, histories: Rows) -> Tensor:
            histories, places = distinct_rows(histories)
            posts, histories = distinct_posts(histories)
            return take(peg.preference(take(topics, posts), beside(topics, histories)), places)

        return cls(lambda texts: topics_of(texts, peg, vocabulary), prefer, peg.shape, peg.device)

    def covering(self, users: Rows, network: Network) -> Tensor:
        """[all users, d], up to date for these."""
        return self._preferences.covering(users, network.history_stamps, partial(self._compute, network))

    def of(self, users: Rows, network: Network) -> Tensor:
        return take(self.covering(users, network), users)

    def _compute(self, network: Network, users: Rows) -> Tensor:
        histories, posts = network.histories.take(users, axis=0), network.posts
        topics = self._topics.covering(
            histories.ravel(), posts.stamps, lambda rows: self._read(posts.texts[rows].tolist())
        )
        return self._prefer(topics, histories)


def topics_of(texts: Sequence[str], peg: Peg, vocabulary: Vocabulary) -> Tensor:
    topics: Tensor = peg.topics(torch.from_numpy(vocabulary.bags(texts)).to(peg.device))
    return topics


@compiled
def _stale(rows: Rows, known: Ints, stamps: Ints) -> Rows:
    """The rows whose stamps have changed. Padding is left out."""
    stale, count = np.empty_like(rows), 0
    for row in rows:
        if row >= 0 and known[row] != stamps[row]:
            stale[count], count = row, count + 1
    return stale[:count]
