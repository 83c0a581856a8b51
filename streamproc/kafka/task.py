"""One partition of one stage: restores its state, then commits each batch in a transaction."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import structlog
from aiokafka.partitioner import DefaultPartitioner
from msgspec.structs import replace

from streamproc.errors import Mistake
from streamproc.kafka import cluster, recovery
from streamproc.kafka.changelog import Changelog, Entry, Head
from streamproc.kafka.fetching import Fetch
from streamproc.kafka.monitor import Monitor
from streamproc.kafka.producing import new_producer, send_all
from streamproc.kafka.seat import Seat
from streamproc.kafka.steps import now_ms
from streamproc.metrics import Metric
from streamproc.models.serving import Forecaster
from streamproc.stages.stage import Context, Output
from streamproc.state.disk import Damaged, Disk
from streamproc.state.store import Store

COMMIT_TIMEOUT_S = 30
REPORT_EVERY_MS = 400
SEQUENCE_LIMIT = 2**30  # aiokafka's sequence numbers overflow at twice this
T = TypeVar("T")
log = structlog.get_logger()


@dataclass(frozen=True)
class Workshop:
    """What the tasks of one worker share."""

    forecaster: Forecaster
    folder: Path
    monitor: Monitor
    executor: Executor  # stages run off the event loop, one at a time


class Batch(NamedTuple):
    outputs: list[Output]
    watermark: int
    entry: Entry
    records: list[bytes]  # the entry, for the changelog


class Task:
    _head: Head

    def __init__(self, workshop: Workshop, seat: Seat) -> None:
        self._workshop, self._seat = workshop, seat
        self._disk = Disk(workshop.folder / seat.name)
        self._changelog = Changelog(seat.changelog, seat.partition, self._disk)
        self._producer = new_producer(
            seat.settings,
            transactional_id=f"{seat.settings.group}-{seat.name}",
            transaction_timeout_ms=COMMIT_TIMEOUT_S * 1000,
            retry_backoff_ms=20,
        )
        self._counts: Counter[Metric] = Counter()
        self._sent = self._reported_ms = 0
        self.offset = 0
        self.commits = 0

    async def open(self) -> None:
        """Fence the last owner, which settles its open transaction, and only then read the state."""
        await asyncio.wait_for(self._producer.start(), COMMIT_TIMEOUT_S)
        try:
            return await self._restore()
        except Damaged as damage:
            log.warning("The local state is damaged: restoring it from the changelog", cause=str(damage))
        await asyncio.to_thread(self._disk.wipe)
        return await self._restore()

    async def handle(self, fetch: Fetch) -> None:
        if fetch.out_of_range:
            self.offset = await recovery.skip_lost_input(self._seat, self.offset)
            return
        if fetch.records or self._seat.step.before is None:  # the intake also reports silence
            await self._commit(fetch)
        self.offset = fetch.end

    async def close(self) -> None:
        await cluster.stop(self._producer)
        await self._compute(self._disk.close)

    async def _restore(self) -> None:
        seat, forecaster = self._seat, self._workshop.forecaster
        self._head = await recovery.restore(seat, self._changelog)
        self.offset, self._store = self._head.source_offset, Store(self._disk.rows)
        neighbours = seat.partitions(seat.step.before), seat.partitions(seat.step.after)
        context = Context(forecaster.rules, self._store, self._counts, seat.partition, *neighbours, "zstd")
        self._stage = await asyncio.to_thread(seat.step.build, context, forecaster)

    async def _commit(self, fetch: Fetch) -> None:
        seat, producer, changelog = self._seat, self._producer, self._changelog.partition
        # 1. The stage runs, and changes its state in memory. After any failure, the task is given up.
        outputs, watermark, entry, records = await self._compute(lambda: self._process(fetch))
        async with asyncio.timeout(COMMIT_TIMEOUT_S):
            # 2. One transaction takes the outputs and the changelog entry, which holds the offset.
            await producer.begin_transaction()
            acks = [await producer.send(changelog.topic, piece, None, seat.partition) for piece in records]
            sends = [send_all(producer, *place, some) for place, some in self._address(outputs).items()]
            # 3. Every send is awaited, since aiokafka would commit after a failed one.
            await asyncio.gather(*sends, *acks)
            await self._report(fetch.end, watermark)
            await producer.commit_transaction()
        # 4. RocksDB follows, so it is never ahead of the changelog.
        await self._compute(lambda: self._save(entry, acks[-1].result().offset + 1))
        self._workshop.monitor.committed(seat, fetch, outputs, watermark, self._counts, self._disk.size())
        self._counts.clear()
        self.commits += 1
        # 5. What a finished sweep has replaced is deleted.
        before, self._head = self._head, entry.head
        if self._head.whole_from > before.whole_from:
            await asyncio.to_thread(self._retire)
        self._sent += len(outputs) + len(records)
        if self._sent > SEQUENCE_LIMIT:
            raise recovery.StartOver("the producer is out of sequence numbers")

    async def _report(self, offset: int, watermark: int) -> None:
        """The group's offsets only show progress, and would double the cost of a small transaction."""
        if now_ms() not in range(self._reported_ms, self._reported_ms + REPORT_EVERY_MS):
            self._reported_ms, position = now_ms(), {self._seat.source: (offset, str(watermark))}
            await self._producer.send_offsets_to_transaction(position, self._seat.settings.group)

    def _address(self, outputs: list[Output]) -> dict[tuple[str, int], list[tuple[bytes | None, bytes]]]:
        """The keys and values for each topic's partition. Keys are spread as Kafka's own clients do it."""
        addressed, layout = defaultdict(list), self._seat.layout
        for topic, value, key, partition in outputs:
            name, _, count = layout[topic]
            if partition is None:
                partition = DefaultPartitioner()(key, range(count), None) if count > 1 else 0
            addressed[name, partition].append((key, value))
        return addressed

    def _process(self, fetch: Fetch) -> Batch:
        try:
            with self._workshop.monitor.timing(self._seat.step.name):
                outputs, watermark = self._stage(fetch)
        except Mistake as mistake:
            raise Mistake(f"{self._seat}, offsets {fetch.start} to {fetch.end - 1}: {mistake}") from None
        with self._workshop.monitor.timing("changelog"):
            changes, head = self._store.changes(), replace(self._head, source_offset=fetch.end)
            head, records = self._changelog.records(head, changes, now_ms())
        return Batch(outputs, watermark, Entry(head, changes), records)

    def _save(self, entry: Entry, next_offset: int) -> None:
        with self._workshop.monitor.timing("rocksdb"):
            self._changelog.apply(entry, next_offset)

    def _retire(self) -> None:
        before = {self._changelog.partition: self._head.whole_from}
        if self._seat.step.before:
            before[self._seat.source] = self._head.source_offset
        try:
            cluster.truncate(self._seat.settings, before)
        except Mistake as mistake:
            log.warning("Old records stay until the next sweep", task=self._seat.name, cause=str(mistake))
        self._disk.compact()

    async def _compute(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._workshop.executor, work)
