"""Each stage as the worker sees it: what it reads, and how it takes a fetch."""

import time
from collections.abc import Callable
from typing import NamedTuple

from streamproc.kafka.fetching import Fetch
from streamproc.models.serving import Forecaster
from streamproc.stages.alerts import Alerts
from streamproc.stages.cascades import Cascades
from streamproc.stages.intake import Intake
from streamproc.stages.predictor import Predictor
from streamproc.stages.stage import Context, Output, Topic

Process = Callable[[Fetch], tuple[list[Output], int]]
"""Returns the outputs, and the stage's watermark."""


class Step(NamedTuple):
    name: str
    help: str
    reads: Topic
    before: Topic | None  # what the stage before it reads
    after: Topic | None  # what the stage after it reads
    build: Callable[[Context, Forecaster], Process]


def now_ms() -> int:
    return int(time.time() * 1000)


def _intake(context: Context, _: Forecaster) -> Process:
    stage = Intake(context)
    return lambda fetch: (stage.process(fetch.records, now_ms(), fetch.drained_ms), stage.watermark)


def _cascades(context: Context, _: Forecaster) -> Process:
    return _from_packets(Cascades(context))


def _predictor(context: Context, forecaster: Forecaster) -> Process:
    return _from_packets(Predictor(context, Alerts(context, forecaster.name, forecaster.model)))


def _from_packets(stage: Cascades | Predictor) -> Process:
    return lambda fetch: (stage.process(record.value for record in fetch.records), stage.watermark)


STEPS = (
    Step("intake", "Checks events, and routes them by cascade", Topic.EVENTS, None, Topic.ROUTED, _intake),
    Step("cascades", "Closes windows, and emits jobs", Topic.ROUTED, Topic.EVENTS, Topic.JOBS, _cascades),
    Step("predictor", "Keeps histories, forecasts and alerts", Topic.JOBS, Topic.ROUTED, None, _predictor),
)
