"""Posts' topics and users' preferences, kept up to date as the network changes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import torch
from torch import Tensor

from peg_core.cache import Cache
from peg_core.model import Peg
from peg_core.shape import Shape
from peg_core.sparse import beside, take
from streamproc.arrays import Rows
from streamproc.models.peg.inputs import distinct_posts, distinct_rows
from streamproc.models.peg.vocabulary import Vocabulary
from streamproc.state.network import Network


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
