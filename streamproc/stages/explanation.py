"""The parts of an alert's explanation that need no model."""

from collections import Counter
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


def key_reposters(observation: Observation, network: Network) -> list[str]:
    """The reposters who drew the most reposts, then those with the most followers."""
    drawn = np.bincount(observation.parents[observation.parents >= 0], minlength=len(observation.users))
    audience = np.fmax(observation.followers, network.graph.follower_counts(network.rows(observation.users)))
    ranks = list(zip((-drawn).tolist(), (-audience).tolist(), observation.users, strict=True))[1:]
    return [user for *_, user in nsmallest(REPOSTERS, (rank for rank in ranks if rank[2] and any(rank[:2])))]
