"""Publishes a dump just slowly enough that every fault falls into a moving stream."""

import asyncio
import time
from collections.abc import Iterator

import polars as pl

from streamproc.formats.dump import Dump
from streamproc.kafka.publishing import publish
from streamproc.kafka.topics import ensure_topics
from streamproc.messages.events import Event
from streamproc.settings import Settings
from streamproc.simulation import simulate

SECONDS_PER_FAULT = 15
STEP_S = 0.2
HEAD_START = 0.2  # the share of events that is sent at once, so that there is state to lose


def unruly_dump(events: int, seed: int) -> pl.DataFrame:
    """A simulated stream of about that many events, with every kind of retraction."""
    users = max(events // 50, 1000)
    dump = simulate(users, users * 8, events // 4, seed)
    shares = {
        "unrepost": ("repost", 0.01),
        "unfollow": ("follow", 0.02),
        "delete": ("post", 0.01),
        "forget": ("post", 1e-4),
    }
    retractions = (
        dump.filter(type=kind)
        .sample(fraction=share, seed=seed)
        .with_columns(time=pl.col("time") + 1000, type=pl.lit(name))
        for name, (kind, share) in shares.items()
    )
    return pl.concat([dump, *retractions]).sort("time")


class Feed:
    """Stands in for the dump that `publish` sends."""

    def __init__(self, dump: Dump, faults: int) -> None:
        self._dump, self.faults_left = dump, faults
        self.start, self.end, self.rejected = dump.start, dump.end, dump.rejected
        self.reached_s, self.sent = dump.start / 1000, 0

    def __len__(self) -> int:
        return len(self._dump)

    def run(self, settings: Settings) -> None:
        asyncio.run(publish(self, settings, ensure_topics(settings), None, "close", lambda _: None))

    def batches(self) -> Iterator[list[Event]]:
        for events in self._dump.batches():
            while events:
                paced = self.faults_left and self.sent >= HEAD_START * len(self)
                share = STEP_S / (SECONDS_PER_FAULT * (self.faults_left + 1)) if paced else 1
                size = min(max(int((len(self) - self.sent) * share), 1), len(events) if paced else 5000)
                step, events = events[:size], events[size:]
                yield step
                self.reached_s, self.sent = step[-1].time / 1000, self.sent + len(step)
                time.sleep(STEP_S if paced else 0)
