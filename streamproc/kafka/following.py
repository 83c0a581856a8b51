"""Reads topics as a subscriber should: committed records only."""

import time
from collections.abc import Iterator
from typing import Self

import structlog
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError

from streamproc.errors import Mistake
from streamproc.kafka.cluster import Unreachable, connection
from streamproc.kafka.topics import ensure_topics
from streamproc.settings import Settings
from streamproc.stages.stage import Record, Topic

POLL_MS = 100
POLL_RECORDS = 10_000
PATIENCE_MS = 15_000
log = structlog.get_logger()


class Subscription:
    """All partitions of some topics. With a `group`, it resumes where that group left off.

    A record counts as done only when the next one is asked for, so a group gets each at least once.
    """

    def __init__(
        self, settings: Settings, *topics: Topic, from_now: bool = False, group: str | None = None
    ) -> None:
        layout = ensure_topics(settings)
        self._broker, self._from_now = settings.broker, from_now
        self._group = group and f"{settings.group}-subscriber-{group}"
        self._partitions = [
            TopicPartition(layout[topic].name, partition)
            for topic in topics
            for partition in range(layout[topic].partitions)
        ]
        self._consumer = KafkaConsumer(
            **connection(settings),
            group_id=self._group,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            enable_auto_commit=False,
            fetch_max_wait_ms=POLL_MS,
        )

    def __enter__(self) -> Self:
        self._consumer.assign(self._partitions)
        try:
            for partition, end in self._ends().items() if self._from_now else ():
                if not self._group or self._consumer.committed(partition, timeout_ms=PATIENCE_MS) is None:
                    self._consumer.seek(partition, end)
                    self._save(partition, end)
        except KafkaError as error:
            self.__exit__()
            raise self._failure(error) from None
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close(timeout_ms=POLL_MS)

    def records(self, follow: bool) -> Iterator[Record]:
        """For ever, or at least up to where the topics end now."""
        try:
            ends, heard = self._ends(), time.monotonic()
            while follow or any(self._position(partition) < end for partition, end in ends.items()):
                for partition, records in self._consumer.poll(POLL_MS, POLL_RECORDS).items():
                    for record in records:
                        yield record
                        self._save(partition, record.offset + 1)
                    heard = time.monotonic()
                if not follow and time.monotonic() > heard + PATIENCE_MS / 1000:
                    self._ends()  # a poll hides a lost broker, and this doesn't
        except KafkaError as error:
            raise self._failure(error) from None

    def _ends(self) -> dict[TopicPartition, int]:
        return dict(self._consumer.end_offsets(self._partitions, PATIENCE_MS))

    def _position(self, partition: TopicPartition) -> int:
        return self._consumer.position(partition, PATIENCE_MS) or 0

    def _save(self, partition: TopicPartition, offset: int) -> None:
        if not self._group:
            return
        try:
            self._consumer.commit({partition: OffsetAndMetadata(offset, "", -1)}, PATIENCE_MS)
        except KafkaError as error:
            if not error.retriable:
                raise
            log.warning("Kafka has not saved this position, so a restart may repeat some", cause=str(error))

    def _failure(self, error: KafkaError) -> Mistake:
        return (Unreachable if error.retriable else Mistake)(f"Kafka at {self._broker}: {error}")
