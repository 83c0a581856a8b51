"""A tabular baseline, as it is served and stored."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from streamproc.arrays import Floats
from streamproc.models.baselines.tabular.measures import Measure
from streamproc.models.baselines.tabular.recipes import Learner
from streamproc.models.baselines.tabular.table import Table
from streamproc.models.interface import Observation
from streamproc.models.spread import PointModel, Spread
from streamproc.state.network import Network

FILE = "baseline.json"


class Fitted(msgspec.Struct):
    by_window_s: dict[float, Learner]
    otherwise: Learner
    spread: Spread


class TabularModel(PointModel):
    def __init__(self, measure: Measure, fitted: Fitted) -> None:
        self._measure, self.fitted, self.spread = measure, fitted, fitted.spread

    def sizes(self, observations: Sequence[Observation], network: Network) -> Floats:
        window_s, observed = np.array([(each.window_s, each.size) for each in observations], np.float64).T
        table = Table(self._measure(observations, network), window_s, observed, observed * np.nan)
        return forecast(table, self.fitted.by_window_s, self.fitted.otherwise)

    def save(self, folder: Path) -> None:
        (folder / FILE).write_bytes(msgspec.json.encode(self.fitted))


def forecast(table: Table, by_window_s: Mapping[float, Learner], otherwise: Learner) -> Floats:
    sizes = table.observed.copy()
    for window_s in np.unique(table.window_s).tolist():
        rows = table.window_s == window_s
        sizes[rows] += by_window_s.get(window_s, otherwise).growth(table.take(rows))
    return sizes
