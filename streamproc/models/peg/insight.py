"""What PEG can tell of an alert: its topic's words, and who will repost next."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from peg_core.topics import TopicModel
from streamproc.arrays import Rows
from streamproc.models.peg.vocabulary import Vocabulary
from streamproc.state.names import Names

TOPIC_WORDS, LIKELY_NEXT = 6, 3
TIE = 1e-4  # chances this close, relatively, differ only by rounding


def topic_words(theta: Tensor, topics: TopicModel, vocabulary: Vocabulary) -> list[str]:
    """The words that are both common in the dominant topic and peculiar to it."""
    if not theta.any():
        return []
    beta = topics.beta()
    topic = beta[theta.argmax()]
    ranked = (topic * (topic / beta.mean(0)).log()).argsort(descending=True, stable=True)
    return [vocabulary.words[word] for word in ranked[:TOPIC_WORDS].tolist()]


def likeliest(users: Rows, chances: NDArray[np.float32], names: Names) -> list[str]:
    """Ties go by name, since rows differ from one worker to the next."""
    found: list[str] = []
    while len(found) < LIKELY_NEXT and chances.any():
        tied = chances >= chances.max() * (1 - TIE)
        found += sorted(names[users[tied]])
        chances = chances * ~tied
    return found[:LIKELY_NEXT]
