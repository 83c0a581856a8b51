"""Log-linear regression, for R reposts so far and the standardised measures x:

    log(final) = log R + a + b . x      or      log(growth + 1) = log R + a + b . x

The first is the form of SEISMIC's paper. The second can't forecast less than was observed.
"""

from typing import Self

import numpy as np
from msgspec import Struct, structs

from streamproc.arrays import Floats
from streamproc.models.baselines.tabular.table import Table
from streamproc.models.plus.scaler import Scaler


class Linear(Struct, frozen=True, tag=True):
    of_growth: bool
    ridge: float = 1.0  # in rows
    scaler: list[list[float]] = []
    intercept: float = 0.0
    slopes: list[float] = []

    def fit(self, table: Table, validation: Table | None) -> Self:
        scaler = Scaler.fit(table.measures)
        scores = scaler(table.measures)
        logs = table.log_growth if self.of_growth else np.log(table.final.clip(min=1))
        wanted = logs - np.log(table.observed)
        centred = scores - scores.mean(axis=0)
        slopes = np.linalg.solve(centred.T @ centred + self.ridge * np.eye(len(scores.T)), centred.T @ wanted)
        intercept = float(np.mean(wanted - scores @ slopes))
        return structs.replace(
            self, scaler=np.array(scaler).tolist(), intercept=intercept, slopes=slopes.tolist()
        )

    def growth(self, table: Table) -> Floats:
        scores = Scaler(*np.array(self.scaler))(table.measures)
        fitted = table.observed * np.exp(self.intercept + scores @ np.array(self.slopes))
        growth: Floats = np.maximum(fitted - (1 if self.of_growth else table.observed), 0)
        return growth
