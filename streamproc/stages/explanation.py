"""The parts of an alert's explanation that need no model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nsmallest

import numpy as np

from streamproc.models.interface import Observation
from streamproc.state.network import Network
from streamproc.text import words

WORDS = 6
REPOSTERS = 3


def own_words(text: str) -> list[str]:
    """A post's most telling words. With no corpus to go by, those are the long and the repeated ones."""
    counts = Counter(word for word in words(text) if len(word) <= 40)
    return sorted(counts, key=lambda word: -counts[word] * len(word))[:WORDS]


def key_reposters(observations: Sequence[Observation], network: Network) -> Iterator[list[str]]:
    """The reposters who drew the most reposts, then those with the most followers."""
    rows = network.rows([user for each in observations for user in each.users])
    bounds = np.cumsum([len(each.users) for each in observations], dtype=int)
    for each, known in zip(observations, np.split(network.graph.follower_counts(rows), bounds), strict=False):
        drawn = np.bincount(each.parents[each.parents >= 0], minlength=len(each.users))
        ranks = list(
            zip((-drawn).tolist(), (-np.fmax(each.followers, known)).tolist(), each.users, strict=True)
        )
        best = nsmallest(REPOSTERS, (rank for rank in ranks[1:] if rank[2] and (rank[0] or rank[1])))
        yield [user for *_, user in best]
