"""What all stages share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from peg_core.arrays import compiled, offsets
from streamproc.arrays import Ints, Mask
from streamproc.messages.columns import Compression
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
    compression: Compression = "uncompressed"  # of its packets

    def send(
        self, topic: Topic, mark: Mark, events: pl.DataFrame, for_all: Mask, keys: pl.Series
    ) -> list[Output]:
        """Each partition of the next stage gets the events whose key it owns, and always the mark."""
        batches = [events] * self.targets
        if self.targets > 1 and len(events):
            joined = np.frombuffer(keys.str.join().item().encode(), np.uint8)
            owners = _hashes(joined, offsets(keys.str.len_bytes().to_numpy())) % self.targets
            batches = [events.filter(for_all | (owners == target)) for target in range(self.targets)]
        return [
            Output(topic, record, partition=target)
            for target, batch in enumerate(batches)
            for record in pack(self.partition, mark, batch, self.compression)
        ]


@compiled
def _hashes(joined: NDArray[np.uint8], bounds: Ints) -> Ints:
    """Each key's 32-bit FNV-1a, folded. Stored state lies where it says, so it must never change."""
    hashes = np.empty(len(bounds) - 1, np.int64)
    for key in range(len(hashes)):
        value = 0x811C9DC5
        for at in range(bounds[key], bounds[key + 1]):
            value = (value ^ joined[at]) * 0x01000193 & 0xFFFFFFFF
        hashes[key] = value ^ value >> 16
    return hashes
