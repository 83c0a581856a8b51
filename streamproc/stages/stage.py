"""What all stages share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol
from zlib import crc32

from streamproc.messages.events import Event
from streamproc.messages.packets import Mark, pack
from streamproc.metrics import Metric
from streamproc.rules import Rules
from streamproc.state.store import Store


class Topic(StrEnum):
    EVENTS = "repost-events"
    ROUTED = "cascade-events"
    JOBS = "prediction-jobs"
    FORECASTS = "cascade-forecasts"
    ALERTS = "hot-topic-alerts"
    OUTCOMES = "cascade-outcomes"
    RETRACTIONS = "cascade-retractions"
    DEAD_LETTERS = "dead-letters"


class Output(NamedTuple):
    topic: Topic
    value: bytes
    key: bytes | None = None
    partition: int | None = None


class Record(Protocol):
    """A message as Kafka hands it over."""

    topic: str
    offset: int
    timestamp: int
    timestamp_type: int
    value: bytes
    headers: Sequence[tuple[str, bytes]]


@dataclass(frozen=True)
class Context:
    """One partition of one stage."""

    rules: Rules
    store: Store
    counts: Counter[Metric]
    partition: int = 0
    sources: int = 1  # partitions of the stage before
    targets: int = 1  # partitions of the stage after

    def owner(self, key: str) -> int:
        """The partition of the next stage that handles a cascade or a user."""
        return crc32(key.encode()) % self.targets

    def send(self, topic: Topic, mark: Mark, batches: Iterable[list[Event]]) -> list[Output]:
        """A batch for each partition of the next stage. Even an empty one carries the mark."""
        return [
            Output(topic, record, partition=target)
            for target, events in enumerate(batches)
            for record in pack(self.partition, mark, events)
        ]
