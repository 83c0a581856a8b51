"""The distribution of a final size around its median."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

from streamproc.arrays import Floats
from streamproc.models.interface import Prediction
from streamproc.models.plus.features import Features
from streamproc.models.plus.networks import Networks
from streamproc.models.plus.scaler import Scaler

TAIL = 0.1  # of the chance lies beyond each margin
HIDDEN = 8


class Margins(NamedTuple):
    """In log(growth + 1), half a logistic distribution on each side of the median, each with its own width.

    Sizes are whole numbers: each takes the chance within half a repost of it, and no growth takes all below.
    """

    scaler: Scaler
    networks: Networks

    @classmethod
    def fit(cls, features: Features, medians: Floats, log_growth: Floats, seed: int) -> Self:
        """Regress the quantiles of the errors of `medians`, which must be out of sample."""
        table = features.beside(medians)
        scaler, errors = Scaler.fit(table), log_growth - np.maximum(medians, 0)
        both_ways = torch.tensor(errors[:, None] * [-1, 1], dtype=torch.float32)

        def pinball(outputs: Tensor, rows: Tensor) -> Tensor:
            beyond = both_ways[rows] - outputs.exp()
            return (beyond.relu() - TAIL * beyond).mean()

        start = np.full(2, np.log(errors.std() + 0.01))
        networks = Networks.fit(scaler(table), pinball, start, HIDDEN, seed)
        return cls(scaler, networks)

    def around(self, features: Features, medians: Floats, hot_size: int) -> Prediction:
        below, above = np.exp(self.networks(self.scaler(features.beside(medians)))).T
        observed, medians = features.observed, np.maximum(medians, 0)
        lead = medians - np.log1p(np.maximum(hot_size - 0.5 - observed, 0))
        chance = expit(-logit(TAIL) * lead / np.where(lead > 0, below, above))
        return Prediction(
            size=observed + np.expm1(medians),
            low=observed + np.maximum(np.expm1(medians - below) - 0.5, 0),
            high=observed + np.expm1(medians + above) + 0.5,
            hot_probability=np.where(observed >= hot_size, 1, chance),
        )
