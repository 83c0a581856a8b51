"""A weighted average of three unlike learners, which err in different places."""

from typing import NamedTuple, Self

import lightgbm
import numpy as np
import torch
from torch.nn import functional as F

from streamproc.arrays import Floats
from streamproc.models.plus.features import Features
from streamproc.models.plus.kernel import Kernel
from streamproc.models.plus.networks import Networks
from streamproc.models.plus.ridge import ridge
from streamproc.models.plus.scaler import Scaler

ERAS = 64
HIDDEN = 32
MENDING_PENALTY, TREND_PENALTY = 6_000, 300  # of the ridge regressions, in rows
RELEVANCE = (1, 2, 1, 0.5, 0.2)  # to the kernel: of the era, the size, other pace, context and subjects
EVENNESS = 0.04  # pulls the learners' shares towards each other
ROUNDS = 200
TREES = {
    "learning_rate": 0.06,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.5,
    "bagging_freq": 1,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


class Blend(NamedTuple):
    """Forecasts log(growth + 1), having learned it relative to the size observed.

    1. Networks read the pace alone, since with few cascades they overfit all else. A ridge regression on
       every column mends what they miss.
    2. A linear trend in the pace, and a kernel regression on every column for what that misses.
    3. Trees read the pace and the context.

    All are told the post's era within training, so that they can tell what is true now from what was once.
    """

    scaler: Scaler
    networks: Networks
    kernel: Kernel
    trees: lightgbm.Booster
    eras_s: Floats
    mending: Floats
    trend: Floats
    usual: Floats  # [1], the mean that the three forecast around
    shares: Floats  # [3]

    @classmethod
    def fit(cls, features: Features, subjects: Floats, log_growth: Floats, seed: int) -> Self:
        eras_s = np.quantile(np.unique(features.posted_s), np.linspace(0, 1, ERAS))
        table = _table(features, subjects, eras_s)
        weights = np.exp(table[:, 0]) / np.exp(table[:, 0]).mean()  # the newest weigh e times the oldest
        scaler = Scaler.fit(table)
        table, relative = scaler(table), log_growth - np.log(features.observed)
        pace, measures = _views(table, features)
        usual = relative.mean(keepdims=True)
        wanted = relative - usual

        goal = torch.tensor(wanted, dtype=torch.float32)
        networks = Networks.fit(
            pace, lambda out, rows: F.huber_loss(out[..., 0], goal[rows]), np.zeros(1), HIDDEN, seed, weights
        )
        mending = ridge(table, wanted - networks(pace)[:, 0], MENDING_PENALTY, weights)

        trend = ridge(pace, wanted, TREND_PENALTY, weights)
        widths = 1, 1, features.pace.shape[1] - 1, features.context.shape[1], subjects.shape[1]
        kernel = Kernel.fit(table, wanted - pace @ trend, weights, np.repeat(RELEVANCE, widths), seed)

        rows = len(table)
        sizes = {"num_leaves": max(6, round(rows**0.5 / 20)), "min_data_in_leaf": min(100, 2 + rows // 50)}
        examples = lightgbm.Dataset(measures, wanted, weight=weights)
        trees = lightgbm.train(TREES | sizes | {"seed": seed}, examples, ROUNDS)
        return cls(scaler, networks, kernel, trees, eras_s, mending, trend, usual, np.full(3, 1 / 3))

    def weighed(self, opinions: Floats, log_growth: Floats) -> Self:
        """With the shares that give these opinions, which must be out of sample, the least error."""
        errors = opinions - log_growth[:, None]
        products = errors.T @ errors
        shares = np.linalg.solve(products + (EVENNESS * products.mean() + 1) * np.eye(3), np.ones(3)).clip(0)
        return self._replace(shares=shares / shares.sum())

    def __call__(self, features: Features, subjects: Floats) -> Floats:
        return self.opinions(features, subjects) @ self.shares

    def opinions(self, features: Features, subjects: Floats) -> Floats:
        """Each learner's own forecast: [rows, 3]."""
        table = self.scaler(_table(features, subjects, self.eras_s))
        pace, measures = _views(table, features)
        opinions = (
            self.networks(pace)[:, 0] + table @ self.mending,
            pace @ self.trend + self.kernel(table),
            self.trees.predict(measures, num_threads=1),
        )
        return np.stack([np.log(features.observed) + self.usual + each for each in opinions], axis=1)


def _table(features: Features, subjects: Floats, eras_s: Floats) -> Floats:
    """The era runs from 0 to 1 over training, and stays at 1 for all later posts."""
    era = np.interp(features.posted_s, eras_s, np.arange(ERAS) / (ERAS - 1))
    return np.hstack([era[:, None], features.pace, features.context, subjects])


def _views(table: Floats, features: Features) -> tuple[Floats, Floats]:
    """The columns up to the pace's end, and up to the context's."""
    pace_end = 1 + features.pace.shape[1]
    return table[:, :pace_end], table[:, : pace_end + features.context.shape[1]]
