"""Turns the predictor's reports into forecasts, alerts, outcomes and retractions."""

from collections.abc import Iterator
from math import isfinite
from typing import Literal, NamedTuple
from uuid import NAMESPACE_URL, uuid5

import msgspec
import numpy as np

from streamproc.bluesky.links import post_url
from streamproc.messages.events import Kind
from streamproc.messages.results import Alert, Estimate, Forecast, Outcome, Retraction
from streamproc.metrics import Metric
from streamproc.models.interface import Model, Observation
from streamproc.stages.explanation import key_reposters, own_words
from streamproc.stages.reports import Report
from streamproc.stages.stage import Context, Output, Topic
from streamproc.state.network import Network
from streamproc.state.pace import UsualPace

METRICS = {Topic.FORECASTS: Metric.FORECASTS, Topic.ALERTS: Metric.ALERTS, Topic.OUTCOMES: Metric.OUTCOMES}
JOB, OUTCOME, RETRACTED = Kind.JOB, Kind.OUTCOME, Kind.RETRACTED
_encode = msgspec.json.Encoder().encode


class Story(msgspec.Struct, array_like=True):
    """What has been said of an open cascade."""

    forecasts: list[Estimate] = []
    alerted: bool = False


class Cause(NamedTuple):
    trigger: Literal["forecast", "observed"]
    forecast: Forecast
    observation: Observation
    pace: float | None


class Alerts:
    def __init__(self, context: Context, name: str, model: Model) -> None:
        self._rules, self._counts, self._name, self._model = context.rules, context.counts, name, model
        self._stories, self._changed = context.store.table("stories", str, Story)
        self._usual = context.store.value("pace", UsualPace())

    def handle(self, reports: list[Report], network: Network) -> list[Output]:
        jobs = [report.observation() for report in reports if report.kind is JOB]
        predictions = zip(jobs, self._predict(jobs, network), strict=True)
        outputs: list[Output] = []
        causes: list[Cause] = []
        for report in reports:
            if report.kind is RETRACTED:
                outputs.append(_retraction(report))
                continue
            if report.kind >= OUTCOME:
                if report.size >= self._rules.min_observed or report.cascade in self._stories:
                    outputs += self._close(report)
                continue
            story = self._stories.setdefault(report.cascade, Story())
            self._changed.add(report.cascade)
            if report.kind is JOB:
                observation, prediction = next(predictions)
                forecast = self._forecast(report, *prediction)
                story.forecasts.append(msgspec.convert(forecast, Estimate, from_attributes=True))
                outputs.append(self._output(Topic.FORECASTS, forecast))
            else:
                observation, forecast = report.observation(), self._forecast(report, None, None, None, 1.0)
            if forecast.hot_probability >= self._rules.alert_probability and not story.alerted:
                story.alerted = True
                pace = self._usual.multiple(report.size, report.age_ms)
                causes.append(
                    Cause("forecast" if report.kind is JOB else "observed", forecast, observation, pace)
                )
        return outputs + [self._output(Topic.ALERTS, alert) for alert in self._explain(causes, network)]

    def _predict(
        self, jobs: list[Observation], network: Network
    ) -> Iterator[tuple[float | None, float | None, float | None, float]]:
        """The model's word, made usable: observed <= low <= size <= high, or no sizes if supercritical."""
        if not jobs:
            return
        size, low, high, probability = self._model.predict(jobs, network, self._rules.hot_size)
        observed = np.array([job.size for job in jobs])
        size = np.maximum(size, observed)
        probability = np.where(observed >= self._rules.hot_size, 1, np.clip(probability, 0, 1))
        rows = np.stack([size, np.clip(low, observed, size), np.maximum(high, size), probability], axis=1)
        for job, row in zip(jobs, rows.tolist(), strict=True):
            if isfinite(sum(row)):
                yield row[0], row[1], row[2], row[3]
            elif row[0] == np.inf:
                self._counts[Metric.NULL_FORECASTS] += 1
                yield None, None, None, 1.0
            else:
                raise ArithmeticError(f"{self._name} forecast {row} for the cascade {job.cascade_id!r}")

    def _forecast(
        self, report: Report, size: float | None, low: float | None, high: float | None, hot: float
    ) -> Forecast:
        time, window_s = (report.posted + report.age_ms) / 1000, report.age_ms / 1000
        sizes, post = (report.size, size, low, high), (report.user or None, report.text or None)
        return Forecast(report.cascade, time, window_s, *sizes, hot, self._name, *post)

    def _explain(self, causes: list[Cause], network: Network) -> Iterator[Alert]:
        if not causes:
            return
        observations = [cause.observation for cause in causes]
        reasons = self._model.explain(observations, network), key_reposters(observations, network)
        for (trigger, forecast, observation, pace), insight, reposters in zip(causes, *reasons, strict=True):
            yield Alert(
                **msgspec.structs.asdict(forecast),
                alert_id=str(
                    uuid5(NAMESPACE_URL, f"streamproc:{observation.posted_s}:{forecast.cascade_id}")
                ),
                trigger=trigger,
                topic_words=insight.topic_words or own_words(observation.text),
                pace=pace,
                key_reposters=reposters,
                likely_next=insight.likely_next,
                url=post_url(forecast.cascade_id),
            )

    def _close(self, report: Report) -> list[Output]:
        if story := self._stories.pop(report.cascade, None):
            self._changed.add(report.cascade)
        if report.kind is not OUTCOME:
            return []
        if report.size >= self._rules.min_observed:
            self._usual.add(report.observation().ages_s[1:])
        if not story or not story.forecasts:
            return []
        hot = report.size >= self._rules.hot_size
        outcome = Outcome(
            report.cascade, report.time / 1000, report.size, hot, story.alerted, story.forecasts
        )
        return [self._output(Topic.OUTCOMES, outcome)]

    def _output(self, topic: Topic, message: Forecast | Outcome) -> Output:
        self._counts[METRICS[topic]] += 1
        return Output(topic, _encode(message), message.cascade_id.encode())


def _retraction(report: Report) -> Output:
    """Every delete and forget is passed on, so no state must remember which posts were ever published."""
    kind: Literal["delete", "forget"] = "delete" if report.cascade else "forget"
    retraction = Retraction(kind, report.time / 1000, report.cascade or None, report.user or None)
    return Output(Topic.RETRACTIONS, _encode(retraction), (report.cascade or report.user).encode())
