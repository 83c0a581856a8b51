"""Fills the board, from a replay's folder or from Kafka, and tells how fresh it is."""

import time
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import Literal, NamedTuple, Protocol

import structlog

from streamproc.dashboard.board import Board
from streamproc.delivery.sources import TOPICS, decoded, replayed
from streamproc.delivery.wording import span
from streamproc.errors import Mistake
from streamproc.kafka.cluster import watermarks
from streamproc.kafka.following import Subscription
from streamproc.messages.events import NEVER
from streamproc.messages.results import Alert, Forecast, Outcome, Retraction
from streamproc.settings import Settings
from streamproc.stages.stage import Topic

KINDS: tuple[type[Forecast | Outcome | Retraction], ...] = Forecast, Alert, Outcome, Retraction
"""Retractions are read last, so that they find whatever they retract."""
ROUND_S = 1
SILENCE_S = 30
LAG_S = 120
log = structlog.get_logger()


class Freshness(NamedTuple):
    tone: Literal["good", "plain", "warn", "bad"]
    label: str
    detail: str


class Feed(Protocol):
    board: Board
    clock_s: float | None
    """The event time that all workers have passed."""

    def freshness(self) -> Freshness: ...


class ReplayFeed:
    clock_s: float | None = None

    def __init__(self, folder: Path) -> None:
        self.board = Board()
        for kind in KINDS:
            self.board.take(replayed(folder, kind))

    def freshness(self) -> Freshness:
        return Freshness("plain", "Replay", "This is the end of a replay, not live data.")


class LiveFeed:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.board = settings, Board()
        self.clock_s: float | None = None
        self._read_at: float | None = None
        self._moved_at, self._failed = time.time(), False

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            try:
                self._follow(stop)
            except Mistake as mistake:
                self._failed = True
                log.warning(f"Waiting for Kafka: {mistake}")
                stop.wait(ROUND_S)

    def freshness(self) -> Freshness:
        now = time.time()
        if self._failed or (self._read_at and now > self._read_at + SILENCE_S):
            return Freshness("bad", "No Kafka", "Kafka does not answer. What you see may be out of date.")
        if not self._read_at:
            return Freshness("plain", "Loading", "Reading the results so far.")
        if self.clock_s is None:
            return Freshness("warn", "Waiting", "No worker has handled an event yet.")
        if (still_s := now - self._moved_at) > SILENCE_S:
            return Freshness("bad", "Stalled", f"The workers have not moved on for {span(still_s)}.")
        if (lag_s := now - self.clock_s) > LAG_S + self._settings.grace / 1000:
            return Freshness("warn", "Behind", f"The workers are at events from {span(lag_s)} ago.")
        return Freshness("good", "Live", "The workers are keeping up.")

    def _follow(self, stop: Event) -> None:
        """A new board is shown only once it has caught up, so that no deleted post flashes by."""
        board = Board()
        with ExitStack() as stack:
            sources = {
                kind: stack.enter_context(Subscription(self._settings, TOPICS[kind])) for kind in KINDS
            }
            while not stop.is_set():
                clock_ms = min(watermarks(self._settings, Topic.JOBS).values(), default=NEVER)
                for kind, source in sources.items():
                    board.take(decoded(source.records(follow=False), kind))
                self.board, self._read_at, self._failed = board, time.time(), False
                if (
                    clock_ms > NEVER // 2 and clock_ms / 1000 != self.clock_s
                ):  # an idle clock runs on from NEVER
                    self.clock_s, self._moved_at = clock_ms / 1000, time.time()
                stop.wait(ROUND_S)
