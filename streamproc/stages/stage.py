"""What all stages share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol
from zlib import crc32

import numpy as np
import polars as pl

from streamproc.arrays import Mask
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

    def send(
        self, topic: Topic, mark: Mark, events: pl.DataFrame, for_all: Mask, keys: pl.Series
    ) -> list[Output]:
        """Each partition of the next stage gets the events whose key it owns, and always the mark."""
        batches = [events]
        if self.targets > 1:
            owners = np.fromiter(map(crc32, keys.cast(pl.Binary).to_list()), np.int64) % self.targets
            batches = [events.filter(for_all | (owners == target)) for target in range(self.targets)]
        return [
            Output(topic, record, partition=target)
            for target, batch in enumerate(batches)
            for record in pack(self.partition, mark, batch)
        ]
