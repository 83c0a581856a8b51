"""Serves several models from one replay, and keeps what they said of the test cascades."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from heapq import nlargest
from pathlib import Path
from time import process_time

import msgspec
import polars as pl

from streamproc.messages.events import Kind
from streamproc.messages.results import Outcome
from streamproc.models.interface import Insight, Model, Observation, Prediction
from streamproc.rules import Rules
from streamproc.stages.alerts import Alerts
from streamproc.stages.reports import Report
from streamproc.stages.stage import Context, Output, Topic
from streamproc.state.network import Network
from streamproc.state.store import Store
from streamproc.training import Key

LARGEST_KEPT = 3
CASCADES = pl.Schema(
    {
        "cascade": pl.Int64(),  # its row, since an id may be used again after a horizon
        "cascade_id": pl.String(),
        "user_id": pl.String(),
        "text": pl.String(),
        "final_size": pl.Int64(),
        "hot_s": pl.Float64(),  # the age at which it reached the hot size
    }
)
ESTIMATES = pl.Schema(
    {"window_s": pl.Float64(), "observed_size": pl.Int64()}
    | dict.fromkeys(["predicted_size", "low", "high", "hot_probability"], pl.Float64())
)
FORECASTS = pl.Schema({"model": pl.String(), "cascade": pl.Int64()} | ESTIMATES)


class Candidate(Model):
    """Serves a model, and notes the time it takes and the topics it names."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.cpu_s, self.forecasts = 0.0, 0
        self.topics: Counter[tuple[str, ...]] = Counter()

    def predict(self, observations: Sequence[Observation], network: Network, hot_size: int) -> Prediction:
        began = process_time()
        prediction = self._model.predict(observations, network, hot_size)
        self.cpu_s, self.forecasts = self.cpu_s + process_time() - began, self.forecasts + len(observations)
        return prediction

    def explain(self, observations: Sequence[Observation], network: Network) -> list[Insight]:
        insights = self._model.explain(observations, network)
        self.topics.update(tuple(each.topic_words) for each in insights if each.topic_words)
        return insights

    def save(self, folder: Path) -> None:
        self._model.save(folder)


class Exam:
    """The desk that gives each model the service's own alerts stage, and reads the outcomes it publishes."""

    def __init__(self, models: Mapping[str, Model], rules: Rules, test: Container[Key]) -> None:
        self.candidates = {name: Candidate(model) for name, model in models.items()}
        self._test = test
        self._desks = {
            name: Alerts(Context(rules, Store(), Counter()), name, candidate)
            for name, candidate in self.candidates.items()
        }
        self._texts: dict[Key, str] = {}
        self._hot_s: dict[Key, float] = {}
        self._rows: dict[tuple[float, str], int] = {}  # by an outcome's time and cascade
        self._cascades: list[tuple[object, ...]] = []
        self._forecasts: list[tuple[object, ...]] = []
        self._deleted: set[str] = set()
        self._forgotten: set[str] = set()
        self.largest: list[tuple[int, Observation]] = []  # each with its row

    def handle(self, reports: list[Report], network: Network) -> list[Output]:
        tested = []
        for report in reports:
            if report.kind is Kind.RETRACTED:
                self._deleted.add(report.cascade)
                self._forgotten.add(report.user)
            elif (report.posted, report.cascade) in self._test:
                self._note(report)
                tested.append(report)
        for name, desk in self._desks.items():
            for output in desk.handle(tested, network):
                if output.topic is Topic.OUTCOMES:
                    outcome = msgspec.json.decode(output.value, type=Outcome)
                    row = self._rows[outcome.time, outcome.cascade_id]
                    self._forecasts += [
                        (name, row, *(getattr(each, field) for field in ESTIMATES))
                        for each in outcome.forecasts
                    ]
        return []

    def cascades(self) -> pl.DataFrame:
        """The test cascades that reached their horizon, less the words of those since retracted."""
        gone = pl.col("cascade_id").is_in(list(self._deleted)) | pl.col("user_id").is_in(
            list(self._forgotten)
        )
        table = pl.DataFrame(self._cascades, CASCADES, orient="row")
        return table.with_columns(text=pl.when(~gone).then("text")).drop("user_id")

    def forecasts(self) -> pl.DataFrame:
        return pl.DataFrame(self._forecasts, FORECASTS, orient="row")

    def _note(self, report: Report) -> None:
        key = report.posted, report.cascade
        if report.kind is Kind.HOT:
            self._hot_s[key] = report.age_ms / 1000
        elif report.kind is Kind.JOB:
            self._texts[key] = report.text
        elif report.kind is Kind.OUTCOME:
            row = self._rows[report.time / 1000, report.cascade] = len(self._cascades)
            text, hot_s = self._texts.pop(key, None), self._hot_s.pop(key, None)
            self._cascades.append((row, report.cascade, report.user, text, report.size, hot_s))
            if text is not None:
                contenders = [*self.largest, (row, report.observation())]
                self.largest = nlargest(LARGEST_KEPT, contenders, key=lambda each: each[1].size)
