"""One partition of one stage: restores its state, then commits each batch in a transaction."""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition
from msgspec.structs import replace

from streamproc.errors import Mistake
from streamproc.kafka import cluster
from streamproc.kafka.changelog import Changelog, Entry, Head
from streamproc.kafka.fetching import Fetch
from streamproc.kafka.publishing import new_producer, stop
from streamproc.kafka.steps import Step, now_ms
from streamproc.kafka.topics import CHANGELOGS, Layout
from streamproc.metrics import Metric
from streamproc.models.serving import Forecaster
from streamproc.settings import Settings
from streamproc.stages.stage import Context, Output, Topic
from streamproc.state.disk import Damaged, Disk
from streamproc.state.store import Store

COMMIT_TIMEOUT_S = 30
START_AFRESH = "To start afresh, set a new STREAMPROC_PREFIX"
SEQUENCE_LIMIT = 2**30  # aiokafka's sequence numbers overflow at twice this
T = TypeVar("T")
log = structlog.get_logger()


class StartOver(Exception):
    """The task must be given up, and its partition assigned again."""


@dataclass(frozen=True)
class Workshop:
    """What the tasks of one worker share."""

    settings: Settings
    forecaster: Forecaster
    folder: Path
    counts: Counter[Metric]
    executor: Executor  # stages run off the event loop, one at a time


class Task:
    def __init__(self, workshop: Workshop, layout: Layout, step: Step, partition: int) -> None:
        self._workshop, self._settings, self._layout, self._step = workshop, workshop.settings, layout, step
        self._source = TopicPartition(layout[step.reads].name, partition)
        self.name = f"{step.name}-{partition}"
        self._disk = Disk(workshop.folder / self.name)
        self._changelog = Changelog(layout[CHANGELOGS[step.reads]], partition, self._disk)
        self._producer = new_producer(
            self._settings,
            transactional_id=f"{self._settings.group}-{self.name}",
            transaction_timeout_ms=COMMIT_TIMEOUT_S * 1000,
            retry_backoff_ms=20,
        )
        self._counts: Counter[Metric] = Counter()
        self._sent = 0
        self.offset = 0

    async def open(self) -> None:
        """Fence the last owner, which settles its open transaction, and only then read the state."""
        await asyncio.wait_for(self._producer.start(), COMMIT_TIMEOUT_S)
        try:
            await self._load()
        except Damaged as damage:
            log.warning("The local state is damaged: restoring it from the changelog", cause=str(damage))
        else:
            return
        await asyncio.to_thread(self._disk.wipe)
        await self._load()

    async def handle(self, fetch: Fetch) -> None:
        if fetch.out_of_range:
            await self._recover_position()
        elif fetch.records or self._step.before is None:
            await self._commit(fetch)
        else:
            self.offset = fetch.end

    async def close(self) -> None:
        await stop(self._producer)
        await self._compute(self._disk.close)

    async def _commit(self, fetch: Fetch) -> None:
        # 1. The stage runs, and changes its state in memory. After any failure, the task is given up.
        outputs, watermark, entry, records = await self._compute(lambda: self._process(fetch))
        async with asyncio.timeout(COMMIT_TIMEOUT_S):
            # 2. One transaction takes the outputs, the changelog entry and the offset.
            await self._producer.begin_transaction()
            send, changelog = self._producer.send, self._changelog.partition
            acks = [await send(self._layout[o.topic].name, o.value, o.key, o.partition) for o in outputs]
            acks += [await send(changelog.topic, record, partition=changelog.partition) for record in records]
            # 3. Every send is awaited, since aiokafka would commit after a failed one.
            *_, last = await asyncio.gather(*acks)
            position = {self._source: (fetch.end, str(watermark))}
            await self._producer.send_offsets_to_transaction(position, self._settings.group)
            await self._producer.commit_transaction()
        # 4. RocksDB follows, so it is never ahead of the changelog.
        await self._compute(lambda: self._changelog.apply(entry, last.offset + 1))
        swept, self._head, self.offset = entry.head.swept_ms != self._head.swept_ms, entry.head, fetch.end
        self._workshop.counts.update(self._counts)
        self._counts.clear()
        # 5. What a finished sweep has replaced is deleted.
        if swept and self._head.whole_from:
            await asyncio.to_thread(self._retire)
        self._sent += len(acks)
        if self._sent > SEQUENCE_LIMIT:
            raise StartOver("the producer is out of sequence numbers")

    def _process(self, fetch: Fetch) -> tuple[list[Output], int, Entry, list[bytes]]:
        try:
            outputs, watermark = self._stage(fetch)
        except Mistake as mistake:
            raise Mistake(f"{self._place()}, offsets {fetch.start} to {fetch.end}: {mistake}") from None
        changes = self._store.changes()
        head, records = self._changelog.records(
            replace(self._head, source_offset=fetch.end), changes, now_ms()
        )
        return outputs, watermark, Entry(head, changes), records

    async def _load(self) -> None:
        partitions = self._partitions(Topic.ROUTED), self._partitions(Topic.JOBS)
        source_id = self._layout[self._step.reads].id
        async with self._reader() as reader:
            head = await self._changelog.restore(reader) or Head(
                source_id, await self._beginning(reader), partitions
            )
        if head.source_id != source_id:
            raise Mistake(f"the topic {self._source.topic} was deleted and made again. {START_AFRESH}")
        for topic, before, now in zip((Topic.ROUTED, Topic.JOBS), head.partitions, partitions, strict=True):
            if before != now:
                raise Mistake(
                    f"the topic {self._layout[topic].name} went from {before} partitions to {now}. {START_AFRESH}"
                )
        self._head, self.offset, self._store = head, head.source_offset, Store(self._disk.rows)
        forecaster, step = self._workshop.forecaster, self._step
        sizes = self._partitions(step.before), self._partitions(step.after)
        context = Context(forecaster.rules, self._store, self._counts, self._source.partition, *sizes)
        self._stage = await asyncio.to_thread(step.build, context, forecaster)

    async def _beginning(self, reader: AIOKafkaConsumer) -> int:
        """Where a partition with no changelog starts. One that has been read before has lost its state."""
        if self._source.partition in await asyncio.to_thread(
            cluster.watermarks, self._settings, self._step.reads
        ):
            raise Mistake(
                f"the topic {self._changelog.partition.topic} has lost the state of {self.name}. {START_AFRESH}"
            )
        return int((await reader.beginning_offsets([self._source]))[self._source])

    async def _recover_position(self) -> None:
        async with self._reader() as reader:
            start = (await reader.beginning_offsets([self._source]))[self._source]
        if start <= self.offset or self._step.before:
            raise StartOver(f"{self._place()} has no offset {self.offset}")
        lost = f"{self._place()}: offsets {self.offset} to {start - 1} were deleted before they were read"
        if not self._settings.skip_lost_input:
            raise Mistake(f"{lost}. Set STREAMPROC_SKIP_LOST_INPUT=1 to go on without them")
        log.error(lost)
        self.offset = start

    def _retire(self) -> None:
        before = {self._changelog.partition: self._head.whole_from}
        if self._step.before:
            before[self._source] = self._head.source_offset
        try:
            cluster.truncate(self._settings, before)
        except Mistake as mistake:
            log.warning("Old records stay until the next sweep", task=self.name, cause=str(mistake))
        self._disk.compact()

    def _reader(self) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(
            **cluster.connection(self._settings),
            isolation_level="read_committed",
            auto_offset_reset="none",
            enable_auto_commit=False,
            max_partition_fetch_bytes=8 * 2**20,
            fetch_max_wait_ms=20,
        )

    def _partitions(self, topic: Topic | None) -> int:
        return self._layout[topic].partitions if topic else 1

    def _place(self) -> str:
        return f"{self._source.topic}, partition {self._source.partition}"

    async def _compute(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._workshop.executor, work)
