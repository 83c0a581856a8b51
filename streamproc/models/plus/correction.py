"""Moves the blend's forecast by what PEG knows of the audience."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch.nn import functional as F

from streamproc.arrays import Floats
from streamproc.models.plus.features import Features
from streamproc.models.plus.networks import Networks
from streamproc.models.plus.scaler import Scaler

HIDDEN = 16


class Correction(NamedTuple):
    """PEG's float32 sums shift in their last digits from batch to batch, so no tree may split on them."""

    scaler: Scaler
    networks: Networks

    @classmethod
    def fit(
        cls, features: Features, medians: Floats, activations: Floats, log_growth: Floats, seed: int
    ) -> Self:
        """Regress the errors of `medians`, which must be out of sample."""
        table = np.hstack([features.beside(medians), activations])
        scaler, errors = Scaler.fit(table), torch.tensor(log_growth - medians, dtype=torch.float32)
        networks = Networks.fit(
            scaler(table),
            lambda outputs, rows: F.mse_loss(outputs[..., 0], errors[rows]),
            np.zeros(1),
            HIDDEN,
            seed,
        )
        return cls(scaler, networks)

    def __call__(self, features: Features, medians: Floats, activations: Floats) -> Floats:
        return medians + self.networks(self.scaler(np.hstack([features.beside(medians), activations])))[:, 0]
