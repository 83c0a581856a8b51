"""A weighted average of two unlike learners, which err in different places."""

from typing import NamedTuple, Self

import lightgbm
import numpy as np
import torch
from torch.nn import functional as F

from streamproc.arrays import Floats
from streamproc.models.plus.features import Features
from streamproc.models.plus.networks import Networks
from streamproc.models.plus.scaler import Scaler

RECENCY = 1.5  # the newest cascade weighs e to this power as much as the oldest
ERAS = 64
HIDDEN = 32
RIDGE = 6_000  # in rows
LEAST_SHARE = 0.2
ROUNDS = 150
TREES = {
    "learning_rate": 0.06,
    "feature_fraction": 0.4,
    "bagging_fraction": 0.5,
    "bagging_freq": 1,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


class Blend(NamedTuple):
    """Forecasts log(growth + 1), having learned it relative to the size observed.

    Networks read the pace alone, since with few cascades they overfit all else, and a ridge regression
    on the rest mends what they miss. Trees read the pace and the context. Both learners are also told
    the post's era within training, so that they can tell what is true now from what was true once.
    """

    eras_s: Floats
    scaler: Scaler
    networks: Networks
    ridge: Floats
    shares: Floats  # [2], of the networks and of the trees
    trees: lightgbm.Booster

    @classmethod
    def fit(cls, features: Features, subjects: Floats, log_growth: Floats, seed: int) -> Self:
        eras_s = np.quantile(np.unique(features.posted_s), np.linspace(0, 1, ERAS))
        table = _table(features, subjects, eras_s)
        weights = np.exp(RECENCY * table[:, 0])
        weights /= weights.mean()
        scaler = Scaler.fit(table)
        table, wanted = scaler(table), log_growth - np.log(features.observed)

        pace, goal = table[:, : 1 + features.pace.shape[1]], torch.tensor(wanted, dtype=torch.float32)
        networks = Networks.fit(
            pace,
            lambda outputs, rows: F.huber_loss(outputs[..., 0], goal[rows]),
            start=wanted.mean(keepdims=True),
            hidden=HIDDEN,
            seed=seed,
            weights=weights,
        )
        weighted, missed = table.T * weights, wanted - networks(pace)[:, 0]
        ridge = np.linalg.solve(weighted @ table + RIDGE * np.eye(table.shape[1]), weighted @ missed)

        rows = len(table)
        sizes = {"num_leaves": max(10, round(rows**0.5 / 12)), "min_data_in_leaf": min(100, 2 + rows // 50)}
        examples = lightgbm.Dataset(table[:, : table.shape[1] - subjects.shape[1]], wanted, weight=weights)
        trees = lightgbm.train(TREES | sizes | {"seed": seed}, examples, ROUNDS)
        return cls(eras_s, scaler, networks, ridge.astype(np.float64), np.full(2, 0.5), trees)

    def weighed(self, opinions: Floats, log_growth: Floats) -> Self:
        """With the shares that fit these opinions best, which must be out of sample."""
        smooth, stepped = opinions.T
        [share], *_ = np.linalg.lstsq((smooth - stepped)[:, None], log_growth - stepped)
        share = np.clip(share, LEAST_SHARE, 1 - LEAST_SHARE)
        return self._replace(shares=np.array([share, 1 - share]))

    def __call__(self, features: Features, subjects: Floats) -> Floats:
        return self.opinions(features, subjects) @ self.shares

    def opinions(self, features: Features, subjects: Floats) -> Floats:
        """Each learner's own forecast: [rows, 2]."""
        table = self.scaler(_table(features, subjects, self.eras_s))
        smooth = self.networks(table[:, : 1 + features.pace.shape[1]])[:, 0] + table @ self.ridge
        stepped = self.trees.predict(table[:, : table.shape[1] - subjects.shape[1]], num_threads=1)
        return np.stack([np.log(features.observed) + each for each in (smooth, stepped)], axis=1)


def _table(features: Features, subjects: Floats, eras_s: Floats) -> Floats:
    """The era runs from 0 to 1 over training, and stays at 1 for all later posts."""
    era = np.interp(features.posted_s, eras_s, np.arange(ERAS) / (ERAS - 1))
    return np.hstack([era[:, None], features.pace, features.context, subjects])
