"""Moves the blend's forecast by what PEG knows of the audience."""

from typing import NamedTuple, Self

import numpy as np

from streamproc.arrays import Floats
from streamproc.models.plus.features import Features
from streamproc.models.plus.ridge import ridge
from streamproc.models.plus.scaler import Scaler

PENALTY = 300


class Correction(NamedTuple):
    """Linear in the activations, with slopes that vary with the forecast and the window.

    PEG's float32 sums shift in their last digits from batch to batch, so no tree may split on them.
    """

    scaler: Scaler
    slopes: Floats

    @classmethod
    def fit(cls, features: Features, medians: Floats, activations: Floats, log_growth: Floats) -> Self:
        """Regress the errors of `medians`, which must be out of sample."""
        table = np.hstack([features.beside(medians), activations])
        scaler = Scaler.fit(table)
        return cls(scaler, ridge(_terms(scaler(table)), log_growth - medians, PENALTY))

    def __call__(self, features: Features, medians: Floats, activations: Floats) -> Floats:
        return medians + _terms(self.scaler(np.hstack([features.beside(medians), activations]))) @ self.slopes


def _terms(table: Floats) -> Floats:
    median, _, window, activations = np.hsplit(table, [1, 2, 3])
    return np.hstack([table, activations * median, activations * window])
