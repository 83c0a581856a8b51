"""Keeps one task running for each partition that the group gives this process."""

import asyncio
import gc
import os
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import structlog
from aiokafka.errors import KafkaError
from faust.types import TP

from streamproc.errors import Mistake
from streamproc.kafka.cluster import Unreachable
from streamproc.kafka.fetching import BatchingApp, Fetch
from streamproc.kafka.monitor import Monitor, TimedModel
from streamproc.kafka.recovery import StartOver
from streamproc.kafka.seat import Seat
from streamproc.kafka.steps import STEPS
from streamproc.kafka.task import Task, Workshop
from streamproc.kafka.topics import Layout, ensure_topics
from streamproc.models import serving
from streamproc.settings import Settings
from streamproc.state.disk import claim_folder

ASK_AGAIN_S = 1
MOST_ASKS = 60
LEAST_BATCH_S = 0.08  # a transaction costs much the same for one event as for thousands
MOST_FAILURES = 8
GIVE_UP_AFTER_S = 900
REPORT_EVERY_S = 60
PASSING = KafkaError, TimeoutError, Unreachable, StartOver, asyncio.CancelledError  # aiokafka leaks the last
log = structlog.get_logger()


class Worker:
    def __init__(self, app: BatchingApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._steps = {settings.prefix + step.reads: step for step in STEPS}
        self._monitor = Monitor()
        self._assigned: set[TP] = set()
        self._running: dict[TP, asyncio.Task[None]] = {}
        self._mail: dict[TP, asyncio.Queue[Fetch]] = {}
        self._failures: Counter[TP] = Counter()

    async def prepare(self) -> None:
        """Load the model and check the topics, before joining the group."""
        settings, monitor = self._settings, self._monitor
        try:
            if settings.metrics_port:
                await monitor.serve(settings.metrics_host, settings.metrics_port)
            forecaster = await asyncio.to_thread(serving.choose, settings)
            folder = claim_folder(settings.data_dir / settings.group)
            await self._topics()
        except (Mistake, OSError) as mistake:
            die(mistake)
        monitor.expected_alerts.set(forecaster.alerts_per_day)
        timed = forecaster._replace(model=TimedModel(forecaster.model, monitor))
        self._workshop = Workshop(timed, folder, monitor, ThreadPoolExecutor(1))
        asyncio.get_running_loop().set_exception_handler(_on_stray_error)
        gc.set_threshold(100_000)  # the stages make millions of small objects, and no cycles
        sys.setswitchinterval(0.001)  # or each step of a commit waits 5 ms for the thread of the stages
        log.info("Starting", model=forecaster.name, hot_size=forecaster.rules.hot_size, state=str(folder))

    def assign(self, partitions: set[TP]) -> None:
        """Tasks that keep their partition carry on. The others end after their batch."""
        self._assigned = {partition for partition in partitions if partition.topic in self._steps}
        for partition in self._assigned - self._running.keys():
            self._running[partition] = asyncio.create_task(self._run(partition))
        self._monitor.joined = True

    def deliver(self, fetch: Fetch) -> None:
        if mail := self._mail.get(fetch.partition):
            mail.put_nowait(fetch)

    async def supervise(self) -> None:
        """A failed task may have been fenced, so only a new assignment can start it again."""
        reported = time.monotonic()
        while not self._app.should_stop:
            await asyncio.sleep(0.5)
            if self._assigned - self._running.keys():
                self._monitor.joined = False
                if not self._app.rebalancing:
                    self._app.rejoin()
            if self._monitor.silence_s() > GIVE_UP_AFTER_S:
                die(Mistake(f"a task has made no step for {GIVE_UP_AFTER_S} seconds"))
            if time.monotonic() > reported + REPORT_EVERY_S:
                reported = time.monotonic()
                log.info("So far", **{str(metric): count for metric, count in self._monitor.counts.items()})

    async def stop(self) -> None:
        self._assigned = set()
        await asyncio.gather(*self._running.values())

    async def _run(self, partition: TP) -> None:
        step = self._steps[partition.topic]
        name = f"{step.name}-{partition.partition}"
        self._monitor.restoring(name)
        try:
            seat = Seat(self._settings, await self._topics(), step, partition.partition)
            if partition in self._assigned:
                await self._work(seat, partition)
        except PASSING as error:
            if partition in self._assigned:
                log.warning("A task starts over", task=name, cause=repr(error))
                self._failures[partition] += 1
            if self._failures[partition] >= MOST_FAILURES:
                die(Mistake(f"{partition.topic}, partition {partition.partition} keeps failing: {error!r}"))
        except Exception as error:
            die(error)
        self._monitor.ended(name)
        del self._running[partition]

    async def _work(self, seat: Seat, partition: TP) -> None:
        task = Task(self._workshop, seat)
        self._mail[partition] = asyncio.Queue()
        try:
            await task.open()
            log.info("Restored", task=seat.name, offset=task.offset)
            self._monitor.heard(seat.name)
            while fetch := await self._fetch(partition, task.offset):
                began = time.monotonic()
                await task.handle(fetch)
                self._monitor.heard(seat.name)
                if task.commits > 1:  # the first may be the empty one before a batch that always fails
                    del self._failures[partition]
                if fetch.records:
                    await asyncio.sleep(began + LEAST_BATCH_S - time.monotonic())
        finally:
            del self._mail[partition]
            await task.close()

    async def _fetch(self, partition: TP, offset: int) -> Fetch | None:
        """The batch that starts at an offset, or `None` once the partition is someone else's."""
        for _ in range(MOST_ASKS):
            if partition not in self._assigned:
                return None
            self._app.ask(partition, offset)
            try:
                fetch = await asyncio.wait_for(self._mail[partition].get(), ASK_AGAIN_S)
            except TimeoutError:
                continue
            if fetch.start == offset:
                return fetch
        raise StartOver("Faust delivers nothing")

    async def _topics(self) -> Layout:
        while True:
            try:
                return await asyncio.to_thread(ensure_topics, self._settings)
            except Unreachable as cause:
                log.warning("Waiting for Kafka", cause=str(cause))
                await asyncio.sleep(1)
                if self._app.should_stop:
                    os._exit(0)


def _on_stray_error(loop: asyncio.AbstractEventLoop, context: dict[str, object]) -> None:
    """A failed transaction fails each of its sends too, and its task has reported that once."""
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)


def die(cause: BaseException) -> NoReturn:
    """Exit at once. Every commit is atomic, so there is nothing to save, and no shutdown can hang."""
    if isinstance(cause, Mistake | OSError):
        log.critical(f"error: {cause}")
    else:
        log.critical("The worker can't go on", exc_info=cause)
    os._exit(1)
