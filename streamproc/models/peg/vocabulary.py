"""Turns texts into the topic model's bags of words."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Self

import numpy as np

from peg_core.indexing import owners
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
        found = list(map(words, texts))
        numbers = np.fromiter(map(self._numbers.get, chain.from_iterable(found), repeat(0)), np.int32)
        texts_of = owners(np.fromiter(map(len, found), np.int64))[numbers > 0]
        places = np.arange(len(texts_of)) - texts_of.searchsorted(np.arange(len(texts)))[texts_of]
        kept = places < MOST_PLACES
        bags = np.zeros((len(texts), places[kept].max(initial=0) + 1), np.int32)
        bags[texts_of[kept], places[kept]] = numbers[numbers > 0][kept]
        return bags
