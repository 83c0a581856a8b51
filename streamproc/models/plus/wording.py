"""What peg-plus measures of a post's text: its style, its key words, and its place among the subjects."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

from streamproc.arrays import Floats
from streamproc.text import words

MARKS = [re.compile(mark) for mark in ("http|URL", "#", "@", "[?\uff1f]", "[!\uff01]", r"\d")]
CAPITAL = re.compile("[A-Z]")
COMPONENTS = 32
MOST_WORDS = 5_000
LEAST_POSTS = 3  # that must use a word
TAG = re.compile(r"(?<!\S)#\w+")
KEY_WORDS = 6
FULL_BYTES = 6  # a shorter word says less: six Latin letters, or two Han characters
LONGEST_WORD = 40


def style(texts: Iterable[str]) -> Floats:
    """Length, capitals, and whether there is a link, tag, mention, question, exclamation or number."""
    return np.array([_style(text) for text in texts], dtype=np.float64)


def _style(text: str) -> list[float]:
    if not text:
        return [np.nan] * (2 + len(MARKS))
    capitals = len(CAPITAL.findall(text)) / len(text)
    return [len(text) ** 0.5, capitals, *[mark.search(text) is not None for mark in MARKS]]


class Subjects:
    """Latent semantic analysis: the leading singular vectors of the posts' tf-idf matrix."""

    def __init__(self, vocabulary: list[str], rarity: Floats, axes: Floats) -> None:
        self.vocabulary = vocabulary
        self.rarity = rarity  # [words], the inverse document frequency
        self.axes = axes  # [words, components]
        self._numbers = {word: number for number, word in enumerate(vocabulary)}

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        uses = Counter(word for text in texts for word in dict.fromkeys(words(text)))
        vocabulary = [word for word, posts in uses.most_common(MOST_WORDS) if posts >= LEAST_POSTS]
        rarity = 1 + np.log(len(texts) / np.array([uses[word] for word in vocabulary]))
        subjects = cls(vocabulary, rarity, np.zeros((len(vocabulary), 0)))
        if (components := min(COMPONENTS, len(vocabulary) // 2, len(texts) // 2)) > 0:
            _, strengths, axes = svds(subjects._bags(texts), components, random_state=0)
            subjects.axes = np.ascontiguousarray(axes[strengths > 1e-6].T)
        return subjects

    def __call__(self, texts: Sequence[str]) -> Floats:
        """[texts, components], NaN for a text with no known word."""
        bags = self._bags(texts)
        return np.where(np.diff(bags.indptr)[:, None] > 0, bags @ self.axes, np.nan)

    def key_words(self, text: str) -> list[str]:
        """A post's hashtags, then its words by tf-idf. One that training didn't know counts as the rarest."""
        if not self.vocabulary:
            return []
        counts = Counter(word for word in words(text) if not word.isdigit() and len(word) <= LONGEST_WORD)
        tags, rarest = set(words(" ".join(TAG.findall(text)))), self.rarity.max()

        def weight(word: str) -> tuple[bool, float]:
            rarity = self.rarity[self._numbers[word]] if word in self._numbers else rarest
            return word in tags, rarity * (counts[word] * min(len(word.encode()), FULL_BYTES)) ** 0.5

        return sorted(counts, key=weight, reverse=True)[:KEY_WORDS]

    def _bags(self, texts: Sequence[str]) -> csr_array:
        numbers = self._numbers
        bags = [sorted({numbers[word] for word in words(text) if word in numbers}) for text in texts]
        sizes = [len(bag) for bag in bags]
        columns = np.array([number for bag in bags for number in bag], dtype=np.int64)
        rows, weights = np.repeat(np.arange(len(bags)), sizes), self.rarity[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        return csr_array((weights, columns, np.cumsum([0, *sizes])), (len(bags), len(numbers)))
