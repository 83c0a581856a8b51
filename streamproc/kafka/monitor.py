"""A worker's Prometheus metrics, and its health."""

import time
from collections import Counter as Counts
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import log2
from pathlib import Path

import msgspec
from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
)
from prometheus_client import generate_latest as render

from streamproc.kafka.fetching import Fetch
from streamproc.kafka.seat import Seat
from streamproc.messages.events import NEVER
from streamproc.messages.results import Outcome
from streamproc.metrics import Metric
from streamproc.models.interface import Insight, Model, Observation, Prediction
from streamproc.stages.stage import Output, Topic
from streamproc.state.network import Network

STUCK_AFTER_S = 120


class Monitor:
    def __init__(self) -> None:
        self.counts: Counts[Metric] = Counts()
        self.joined = False  # whether the group has assigned the partitions, and each has a task
        self._restoring: set[str] = set()
        self._heard: dict[str, float] = {}
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._counters = {metric: self._counter(metric, metric.replace("_", " ")) for metric in Metric}
        self._lag = self._gauge("lag_records", "Offsets between a task and the end of its partition")
        self._watermark = self._gauge("watermark_seconds", "The event time that a task has reached")
        self._state = self._gauge("state_bytes", "The size of a task's RocksDB")
        self._batches = self._histogram("batch_records", "Records in a batch", [4**n for n in range(10)])
        self._seconds = self._histogram(
            "batch_cpu_seconds", "CPU time for a batch", [4**n / 1000 for n in range(9)]
        )
        self._scored = self._counter("scored_forecasts", "Forecasts whose outcome is known", "window_s")
        self._covered = self._counter("covered_forecasts", "Those whose interval held it", "window_s")
        self._errors = self._counter("squared_log_error", "The sum of their errors, as in MSLE", "window_s")
        self.expected_alerts = Gauge(
            "streamproc_expected_alerts_per_day",
            "As the model's training data had them",
            registry=self._registry,
        )

    def restoring(self, task: str) -> None:
        self._restoring.add(task)

    def heard(self, task: str) -> None:
        self._restoring.discard(task)
        self._heard[task] = time.monotonic()

    def ended(self, task: str) -> None:
        self._restoring.discard(task)
        self._heard.pop(task, None)
        for gauge in self._lag, self._watermark, self._state:
            gauge.remove(task)

    def silence_s(self) -> float:
        """The longest that a running task has gone without a step."""
        return time.monotonic() - min(self._heard.values(), default=time.monotonic())

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        began = time.process_time()
        yield
        self._seconds.labels(stage).observe(time.process_time() - began)

    def committed(
        self,
        seat: Seat,
        fetch: Fetch,
        outputs: list[Output],
        watermark: int,
        counts: Counts[Metric],
        size: int,
    ) -> None:
        self.counts.update(counts)
        for metric, count in counts.items():
            self._counters[metric].inc(count)
        self._lag.labels(seat.name).set(fetch.lag)
        self._state.labels(seat.name).set(size)
        if watermark > NEVER // 2:
            self._watermark.labels(seat.name).set(watermark / 1000)
        if fetch.records:
            self._batches.labels(seat.step.name).observe(len(fetch.records))
        for output in outputs:
            if output.topic is Topic.OUTCOMES:
                self._score(msgspec.json.decode(output.value, type=Outcome))

    async def serve(self, host: str, port: int) -> None:
        """`/metrics`, `/livez` and `/readyz`. No route shows any state."""

        async def metrics(_: web.Request) -> web.Response:
            return web.Response(body=render(self._registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

        async def health(request: web.Request) -> web.Response:
            if self.silence_s() > STUCK_AFTER_S:
                return web.Response(status=503, text="stuck\n")
            if request.path == "/readyz" and (self._restoring or not self.joined):
                return web.Response(status=503, text="restoring\n" if self._restoring else "joining\n")
            return web.Response(text="ok\n")

        routes = web.Application()
        routes.add_routes(
            [web.get("/metrics", metrics), web.get("/livez", health), web.get("/readyz", health)]
        )
        await (runner := web.AppRunner(routes, access_log=None)).setup()
        await web.TCPSite(runner, host, port).start()

    def _score(self, outcome: Outcome) -> None:
        for forecast in outcome.forecasts:
            if forecast.predicted_size is None or forecast.low is None or forecast.high is None:
                continue
            window, seen = f"{forecast.window_s:.15g}", forecast.observed_size
            error = log2(forecast.predicted_size - seen + 1) - log2(max(outcome.final_size - seen, 0) + 1)
            self._scored.labels(window).inc()
            self._covered.labels(window).inc(forecast.low <= outcome.final_size <= forecast.high)
            self._errors.labels(window).inc(error**2)

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"streamproc_{name}", text, labels, registry=self._registry)

    def _gauge(self, name: str, text: str) -> Gauge:
        return Gauge(f"streamproc_{name}", text, ["task"], registry=self._registry)

    def _histogram(self, name: str, text: str, buckets: list[float]) -> Histogram:
        return Histogram(f"streamproc_{name}", text, ["stage"], registry=self._registry, buckets=buckets)


class TimedModel(Model):
    """Counts a model's time as the stage `model`, which is a part of the predictor's."""

    def __init__(self, model: Model, monitor: Monitor) -> None:
        self._model, self._monitor = model, monitor

    def predict(self, observations: Sequence[Observation], network: Network, hot_size: int) -> Prediction:
        with self._monitor.timing("model"):
            return self._model.predict(observations, network, hot_size)

    def explain(self, observations: Sequence[Observation], network: Network) -> list[Insight]:
        with self._monitor.timing("model"):
            return self._model.explain(observations, network)

    def save(self, folder: Path) -> None:
        self._model.save(folder)
