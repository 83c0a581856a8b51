"""Keeps one task running for each partition that the group gives this process."""

import asyncio
import gc
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn

import structlog
from aiokafka.errors import KafkaError
from faust.types import TP

from streamproc.errors import Mistake
from streamproc.kafka.cluster import Unreachable
from streamproc.kafka.fetching import BatchingApp, Fetch
from streamproc.kafka.steps import STEPS
from streamproc.kafka.task import StartOver, Task, Workshop
from streamproc.kafka.topics import Layout, ensure_topics
from streamproc.models import serving
from streamproc.settings import Settings
from streamproc.state.disk import claim_folder

ASK_AGAIN_S = 2
LEAST_BATCH_S = 0.04  # a transaction costs the same for one event as for thousands
MOST_FAILURES = 8
REPORT_EVERY_S = 30
log = structlog.get_logger()


class Worker:
    def __init__(self, app: BatchingApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._steps = {settings.prefix + step.reads: step for step in STEPS}
        self._assigned: set[TP] = set()
        self._running: dict[TP, asyncio.Task[None]] = {}
        self._mail: dict[TP, asyncio.Queue[Fetch]] = {}
        self._failures: Counter[TP] = Counter()

    async def prepare(self) -> None:
        """Load the model and check the topics, before joining the group."""
        settings = self._settings
        try:
            forecaster = await asyncio.to_thread(serving.choose, settings)
            folder = claim_folder(settings.data_dir / settings.group)
            self._layout = await self._topics()
        except (Mistake, OSError) as mistake:
            die(mistake)
        self._workshop = Workshop(settings, forecaster, folder, Counter(), ThreadPoolExecutor(1))
        asyncio.get_running_loop().set_exception_handler(_on_stray_error)
        gc.set_threshold(100_000)  # the stages make millions of small objects, and no cycles
        log.info("Starting", model=forecaster.name, hot_size=forecaster.rules.hot_size, state=str(folder))

    def assign(self, partitions: set[TP]) -> None:
        """Tasks that keep their partition carry on. The others end after their batch."""
        self._assigned = {partition for partition in partitions if partition.topic in self._steps}
        for partition in self._assigned - self._running.keys():
            self._running[partition] = asyncio.create_task(self._run(partition))

    def deliver(self, fetch: Fetch) -> None:
        if mail := self._mail.get(fetch.partition):
            mail.put_nowait(fetch)

    async def supervise(self) -> None:
        """A failed task may have been fenced, so only a new assignment can start it again."""
        reported = time.monotonic()
        while not self._app.should_stop:
            await asyncio.sleep(1)
            if self._assigned - self._running.keys() and not self._app.rebalancing:
                self._app.rejoin()
            if time.monotonic() > reported + REPORT_EVERY_S:
                reported = time.monotonic()
                log.info("So far", **{str(metric): count for metric, count in self._workshop.counts.items()})

    async def stop(self) -> None:
        self._assigned = set()
        await asyncio.gather(*self._running.values())

    async def _run(self, partition: TP) -> None:
        try:
            await self._attempt(partition)
        except (KafkaError, TimeoutError, Unreachable, StartOver) as error:
            self._failures[partition] += 1
            if self._failures[partition] >= MOST_FAILURES:
                die(Mistake(f"{partition.topic}, partition {partition.partition} keeps failing: {error!r}"))
            if partition in self._assigned:
                log.warning(
                    "A task starts over",
                    topic=partition.topic,
                    partition=partition.partition,
                    cause=repr(error),
                )
        except Exception as error:
            die(error)
        del self._running[partition]

    async def _attempt(self, partition: TP) -> None:
        step = self._steps[partition.topic]
        task = Task(self._workshop, await self._topics(), step, partition.partition)
        mail = self._mail[partition] = asyncio.Queue()
        try:
            await task.open()
            log.info("Restored", task=task.name, offset=task.offset)
            while partition in self._assigned:
                self._app.ask(partition, task.offset)
                with suppress(_NoMail):
                    fetch = await _next(mail, task.offset)
                    began = time.monotonic()
                    await task.handle(fetch)
                    if fetch.records:
                        self._failures.pop(partition, None)
                        await asyncio.sleep(began + LEAST_BATCH_S - time.monotonic())
        finally:
            del self._mail[partition]
            await task.close()

    async def _topics(self) -> Layout:
        while True:
            try:
                return await asyncio.to_thread(ensure_topics, self._settings)
            except Unreachable as cause:
                log.warning("Waiting for Kafka", cause=str(cause))
                await asyncio.sleep(1)


class _NoMail(Exception):
    pass


async def _next(mail: asyncio.Queue[Fetch], offset: int) -> Fetch:
    try:
        async with asyncio.timeout(ASK_AGAIN_S):
            while (fetch := await mail.get()).start != offset:
                pass
    except TimeoutError:
        raise _NoMail from None
    return fetch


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
