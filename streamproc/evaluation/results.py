"""What an evaluation found."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from streamproc.evaluation.accuracy import Sizes, accuracy, intervals
from streamproc.evaluation.alerting import Chances
from streamproc.evaluation.split import Method
from streamproc.models.interface import Observation
from streamproc.rules import Rules

Scores = dict[str, float]
FLATTERS = "The split is random, which flatters: models learned from cascades newer than those tested."


@dataclass(frozen=True)
class Entry:
    """What a model cost, and the topics that its alerts named."""

    training_cpu_s: float  # 0 if it was not trained here
    prediction_cpu_ms: float  # for each forecast
    topics: Counter[tuple[str, ...]]


@dataclass(frozen=True)
class Evaluation:
    rules: Rules
    split: Method
    seed: int
    learned_from: int
    days: float
    entries: dict[str, Entry]
    not_applicable: dict[str, str]  # with the reasons
    folders: list[str]
    cascades: pl.DataFrame
    forecasts: pl.DataFrame  # each with its cascade's columns
    largest: list[tuple[int, Observation]]

    @cached_property
    def windows_s(self) -> list[float]:
        """Those at which some test cascade had a forecast."""
        return sorted(self.forecasts["window_s"].unique())

    @cached_property
    def hot_cascades(self) -> int:
        return int((self.cascades["final_size"] >= self.rules.hot_size).sum())

    @cached_property
    def metrics(self) -> dict[str, dict[float, Scores]]:
        """By model and window. A figure that has no cases is NaN."""
        found: dict[str, dict[float, Scores]] = {name: {} for name in self.entries}
        for window_s in self.windows_s:
            sizes = {name: Sizes.of(self.at(name, window_s)) for name in self.entries}
            bounds = intervals(sizes, self.seed)
            for name, entry in self.entries.items():
                found[name][window_s] = {
                    **accuracy(sizes[name], self.rules.hot_size),
                    **bounds[name],
                    **self.chances(name, window_s).metrics(self.rules.alert_probability),
                    "training_cpu_s": entry.training_cpu_s,
                    "prediction_cpu_ms": entry.prediction_cpu_ms,
                }
        return found

    @property
    def notes(self) -> list[str]:
        """What a reader must know to trust the figures."""
        tested = self.forecasts["cascade"].n_unique()
        nulls = Counter(self.forecasts.filter(pl.col("predicted_size").is_null())["model"])
        return [
            f"Learned from {self.learned_from:,} cascades, and tested on {tested:,}"
            f"{' newer ones' * (self.split == 'time')}. "
            f"{self.hot_cascades:,} test cascades reached the hot size, {self.rules.hot_size:,}.",
            *[FLATTERS] * (self.split == "random"),
            *(
                f"{name} was trained elsewhere. It is flattered if it saw the test cascades."
                for name in self.folders
            ),
            *(
                f"{name} gave {n:,} supercritical forecasts, which its means omit."
                for name, n in nulls.items()
            ),
            *(f"{name} is not applicable: {reason}." for name, reason in self.not_applicable.items()),
        ]

    def at(self, name: str, window_s: float) -> pl.DataFrame:
        return self.forecasts.filter(model=name, window_s=window_s).sort("cascade")

    def chances(self, name: str, until_s: float) -> Chances:
        """Over all the windows up to this one, since a cascade alerts only once."""
        forecasts = self.forecasts.filter(pl.col("window_s") <= until_s, model=name)
        return Chances(forecasts, self.rules.hot_size, self.hot_cascades, self.days)

    def ranking(self, window_s: float) -> list[str]:
        """By MSLE. Models that sized every cascade come first."""
        scores = {name: windows[window_s] for name, windows in self.metrics.items()}
        return sorted(scores, key=lambda name: (scores[name]["null_forecasts"] > 0, scores[name]["msle"]))
