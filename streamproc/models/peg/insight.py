"""What PEG can tell of an alert: its topic's words, and who will repost next."""

import numpy as np
from torch import Tensor

from peg_core.indexing import Groups
from peg_core.topics import TopicModel
from streamproc.arrays import Floats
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


def likeliest(candidates: Groups, chances: Floats, names: Names) -> list[list[str]]:
    """Each group's likeliest users. Ties go by name, since rows differ from one worker to the next."""
    owners, found = candidates.owners(), [list[str]() for _ in candidates.bounds[1:]]
    filled = np.flatnonzero(np.diff(candidates.bounds))
    for _ in range(LIKELY_NEXT):
        best = np.zeros(len(found))
        best[filled] = np.maximum.reduceat(chances, candidates.bounds[filled])
        tied = (chances > 0) & (chances >= best[owners] * (1 - TIE))
        for name, owner in sorted(
            zip(names[candidates.users[tied]].to_list(), owners[tied].tolist(), strict=True)
        ):
            found[owner].append(name)
        chances = chances * ~tied
    return [each[:LIKELY_NEXT] for each in found]
