"""Turns texts into the topic model's bags of words."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np

from streamproc.arrays import Rows
from streamproc.text import words

LEAST_TEXTS = 3
MOST_SHARE = 0.2  # a word in more of the texts than this says nothing of their topics
MOST_PLACES = 48


class Vocabulary:
    def __init__(self, known: list[str]) -> None:
        self.words = known
        self._numbers = {word: number for number, word in enumerate(known, start=1)}

    @classmethod
    def of(cls, texts: Sequence[str], size: int) -> Self:
        """The words that are in the most texts, less the rare and the ubiquitous."""
        counts = Counter(word for text in texts for word in set(words(text)))
        telling = [word for word, count in counts.items() if LEAST_TEXTS <= count <= MOST_SHARE * len(texts)]
        return cls(sorted(telling, key=lambda word: (-counts[word], word))[:size])

    def bags(self, texts: Sequence[str]) -> Rows:
        """Each text's first known words, numbered from 1 and padded with 0: [texts, places]."""
        bags = np.zeros((len(texts), MOST_PLACES), np.int32)
        for bag, text in zip(bags, texts, strict=True):
            numbers = list(filter(None, map(self._numbers.get, words(text))))[:MOST_PLACES]
            bag[: len(numbers)] = numbers
        return np.ascontiguousarray(bags[:, : max(1, bags.any(axis=0).sum())])
