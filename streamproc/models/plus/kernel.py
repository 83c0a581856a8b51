"""Kernel ridge regression: a cascade grows as those like it did."""

from typing import NamedTuple, Self

import numpy as np

from streamproc.arrays import Floats

LANDMARKS = 256
LENGTH = 12.0  # in standard deviations
PENALTY = 3.0
JITTER = 1e-4  # lets landmarks coincide
CHUNK = 8_192


class Kernel(NamedTuple):
    """A Matern 3/2 kernel, spanned by a sample of the training rows so that its cost stays fixed."""

    relevance: Floats  # [width], how much each column counts in a distance
    landmarks: Floats  # [landmarks, width]
    coefficients: Floats  # [landmarks]

    @classmethod
    def fit(cls, table: Floats, wanted: Floats, weights: Floats, relevance: Floats, seed: int) -> Self:
        landmarks = table[np.random.default_rng(seed).permutation(len(table))[:LANDMARKS]]
        kernel = cls(relevance, landmarks * relevance, np.zeros(len(landmarks)))
        gram = PENALTY * kernel._likeness(landmarks) + JITTER * np.eye(len(landmarks))
        moments = np.zeros(len(landmarks))
        for start in range(0, len(table), CHUNK):
            rows = slice(start, start + CHUNK)
            likeness = kernel._likeness(table[rows])
            gram += likeness.T * weights[rows] @ likeness
            moments += likeness.T @ (weights * wanted)[rows]
        return kernel._replace(coefficients=np.linalg.solve(gram, moments).astype(np.float64))

    def __call__(self, table: Floats) -> Floats:
        return self._likeness(table) @ self.coefficients

    def _likeness(self, table: Floats) -> Floats:
        """[rows, landmarks], from 1 for the same row towards 0."""
        points, landmarks = table * self.relevance, self.landmarks
        squares = (points**2).sum(1)[:, None] + (landmarks**2).sum(1) - 2 * points @ landmarks.T
        distances = np.sqrt(np.maximum(squares, 0) * (3 / LENGTH**2))
        likeness: Floats = (1 + distances) * np.exp(-distances)
        return likeness
