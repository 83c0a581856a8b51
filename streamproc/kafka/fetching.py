"""Makes Faust hand over whole fetches. All use of its internals is here.

Faust's cost is per message, so a stage's agent gets one carrier message for each partition's batch.
Faust also drops, repeats and acks messages as it sees fit. So a task asks for each batch by its offset,
asks again if none comes, and commits for itself. Topics of other agents pass through untouched.
"""

import logging
import time
from dataclasses import dataclass, field
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import NoOffsetForPartitionError, OffsetOutOfRangeError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from streamproc.kafka.assignor import WeightedAssignor
from streamproc.stages.stage import Record

POLL_S = 0.025
TICK_MS = 500


@dataclass(frozen=True)
class Fetch:
    """What a partition holds from `start` up to `end`. Markers take offsets, but are no records."""

    partition: TP
    start: int
    end: int
    records: list[Record] = field(default_factory=list)
    drained_ms: int = 0  # a wall time at which the partition held nothing more, or 0
    lag: int = 0  # offsets that the partition holds beyond `end`
    out_of_range: bool = False


class BatchingApp(faust.App):
    """A Faust app that reads only committed records, and its `batched_topics` only on demand."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, consumer_auto_offset_reset="none", **options)
        self.batched_topics: set[str] = set()
        self.demands: dict[TP, int] = {}

    def ask(self, partition: TP, offset: int) -> None:
        """Have the partition's next `Fetch` sent to its agent. Even an empty one comes at each tick."""
        self.demands[partition] = offset

    def rejoin(self) -> None:
        """Have the group assign its partitions anew."""
        thread: Any = self.consumer._thread  # type: ignore[attr-defined]
        thread.thread_loop.call_soon_threadsafe(thread._consumer._coordinator.request_rejoin)

    def _new_transport(self) -> "_Transport":
        return _Transport(self.conf.broker_consumer, self)


class _Thread(driver.AIOKafkaConsumerThread):
    app: BatchingApp
    logger = logging.getLogger("faust.consumer")

    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        consumer._partition_assignment_strategy = [WeightedAssignor]
        consumer._isolation_level = "read_committed"
        consumer._fetch_max_wait_ms = int(POLL_S * 1000)  # a long poll would hold up the other partitions
        self._ticks: dict[TP, int] = {}
        self._answers: dict[TP, tuple[int, int]] = {}
        return consumer

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check for slow agents goes by acks, which tasks don't give."""

    async def _fetch_records(
        self,
        consumer: AIOKafkaConsumer,
        active_partitions: set[TP],
        timeout: Any = None,
        max_records: Any = None,
    ) -> dict[TP, list[ConsumerRecord]]:
        consumer._coordinator.check_errors()  # Faust doesn't, and would idle after a fatal error
        if consumer._fetcher.error_future.done() and not consumer._closed:
            consumer._fetcher.error_future.result()
        consumer._fetcher._prefetch_backoff = 0
        batched = {tp for tp in active_partitions if tp.topic in self.app.batched_topics}
        assignment = consumer._subscription.subscription.assignment
        asked = {
            tp: at for tp, at in self.app.demands.copy().items() if tp in batched and tp in assignment.tps
        }
        for tp, offset in asked.items():
            state = assignment.state_value(tp)
            if not state.has_valid_position or state.position != offset:
                consumer.seek(TopicPartition(*tp), offset)
            state.resume()
        wanted = (active_partitions - batched) | asked.keys() or {TP("", 0)}  # none would mean all
        try:
            fetched = dict(await super()._fetch_records(consumer, wanted, POLL_S))
        except (NoOffsetForPartitionError, OffsetOutOfRangeError) as error:
            (tp,) = error.args[0] if isinstance(error.args[0], dict) else error.args
            if tp in asked and isinstance(error, OffsetOutOfRangeError):
                return self._carry([Fetch(TP(*tp), asked[tp], asked[tp], out_of_range=True)])
            if tp not in batched:
                await consumer.seek_to_beginning(tp)
            return {}
        records = {tp: fetched.pop(tp, []) for tp in asked}
        if not assignment.active or not self.consumer.flow_active:  # Faust may have moved the positions
            return fetched
        fetches = [self._fetch(tp, asked[tp], records[tp], assignment.state_value(tp)) for tp in asked]
        for fetch in filter(None, fetches):  # what is fetched ahead would be old by the time it is asked for
            assignment.state_value(fetch.partition).pause()
        return fetched | self._carry(list(filter(None, fetches)))

    def _fetch(self, tp: TP, start: int, records: list[Record], state: Any) -> Fetch | None:
        # The broker's latest answer may have waited in a buffer, but was asked for after the one before.
        earlier_ms, latest_ms = self._answers.get(tp, (0, 0))
        if state.timestamp and state.timestamp != latest_ms:
            earlier_ms, latest_ms = self._answers[tp] = latest_ms, state.timestamp
        tick = int(time.time() * 1000) // TICK_MS
        if state.position == start and self._ticks.get(tp) == tick:
            return None
        self._ticks[tp] = tick
        lag = max((state.highwater or 0) - state.position, 0)
        drained = state.highwater is not None and not lag
        return Fetch(tp, start, state.position, records, earlier_ms if drained else 0, lag)

    def _carry(self, fetches: list[Fetch]) -> dict[TP, list[ConsumerRecord]]:
        for fetch in fetches:
            self.app.demands.pop(fetch.partition, None)
            self.consumer._read_offset.pop(fetch.partition, None)  # or Faust drops what looks like a repeat
        return {
            f.partition: [ConsumerRecord(*f.partition, f.start, 0, 0, None, f, None, 0, 0, ())]
            for f in fetches
        }


class _Consumer(driver.Consumer):
    logger = logging.getLogger("faust.consumer")

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def perform_seek(self) -> None:
        """Faust's own would move the batched partitions under a fetch."""
        thread: Any = self._thread
        if others := [
            TopicPartition(*tp) for tp in self.assignment() if tp.topic not in thread.app.batched_topics
        ]:
            committed = await thread.call_thread(thread._consumer.seek_to_committed, *others)
            offsets = {TP(*tp): offset if offset and offset > 0 else None for tp, offset in committed.items()}
            self._read_offset.update(offsets)
            self._committed_offset.update(offsets)


class _Transport(driver.Transport):
    Consumer = _Consumer
