"""Keeps posts' topics and users' preferences on the device, and recomputes only what has changed."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from peg_core.model import Peg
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
    """One model's view of one network's users."""

    def __init__(self, peg: Peg, vocabulary: Vocabulary) -> None:
        self._peg, self._vocabulary = peg, vocabulary
        self._topics = Cache(peg.shape.topics, peg.device)
        self._preferences = Cache(peg.shape.embedding, peg.device)

    def of(self, users: Rows, network: Network) -> Tensor:
        """[users, d], for distinct users."""
        return self._preferences.get(users, network.history_stamps, lambda rows: self._compute(rows, network))

    def _compute(self, users: Rows, network: Network) -> Tensor:
        def read(posts: Rows) -> Tensor:
            return topics_of(
                [network.posts.texts[post] for post in posts.tolist()], self._peg, self._vocabulary
            )

        histories, places = distinct_rows(network.histories[users])
        posts, histories = distinct_posts(histories)
        topics = self._topics.get(posts, network.posts.stamps, read)
        return take(self._peg.preference(topics, beside(topics, histories)), places)


def topics_of(texts: Sequence[str], peg: Peg, vocabulary: Vocabulary) -> Tensor:
    topics: Tensor = peg.topics(torch.from_numpy(vocabulary.bags(texts)).to(peg.device))
    return topics
