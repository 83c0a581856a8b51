"""Gradient-boosted trees onto log((growth + 1) / observed)."""

from functools import cached_property
from typing import Self

import lightgbm
import numpy as np
from msgspec import Struct, structs

from streamproc.arrays import Floats
from streamproc.models.baselines.tabular.table import Table

MOST_ROUNDS, PATIENCE = 500, 40
SETTINGS = {
    "learning_rate": 0.04,
    "feature_fraction": 0.6,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


class Trees(Struct, frozen=True, tag=True, dict=True):
    leaves: int
    least_rows: int  # in a leaf
    seed: int
    rounds: int = MOST_ROUNDS
    text: str = ""

    def fit(self, table: Table, validation: Table | None) -> Self:
        """Stop early if there is a validation table, and otherwise after as many rounds as last time."""
        own = {"num_leaves": self.leaves, "min_data_in_leaf": self.least_rows, "seed": self.seed}
        booster = lightgbm.train(
            SETTINGS | own | ({"early_stopping_round": PATIENCE} if validation else {}),
            _dataset(table),
            self.rounds,
            valid_sets=[_dataset(validation)] if validation else None,
        )
        return structs.replace(self, rounds=booster.current_iteration(), text=booster.model_to_string())

    def growth(self, table: Table) -> Floats:
        ratio = np.exp(np.asarray(self._booster.predict(table.measures, num_threads=1)))
        growth: Floats = np.maximum(table.observed * ratio - 1, 0)
        return growth

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)


def _dataset(table: Table) -> lightgbm.Dataset:
    return lightgbm.Dataset(table.measures, table.log_growth - np.log(table.observed))
