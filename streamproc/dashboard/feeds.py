"""Fills the board, from a replay's folder or from Kafka."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

import structlog

from streamproc.dashboard.board import Board, News
from streamproc.dashboard.freshness import Pulse
from streamproc.delivery.sources import TOPICS, decoded, replayed
from streamproc.errors import Mistake
from streamproc.kafka.cluster import Unreachable, watermarks
from streamproc.kafka.following import Subscription
from streamproc.messages.events import NEVER
from streamproc.messages.results import Alert, Forecast, Outcome, Retraction
from streamproc.settings import Settings
from streamproc.stages.stage import Topic

KINDS: tuple[type[News], ...] = Forecast, Alert, Outcome, Retraction
"""Retractions are read last, so that they find whatever they retract."""
ROUND_S = 1
log = structlog.get_logger()


class ReplayFeed:
    pulse = None

    def __init__(self, folder: Path) -> None:
        self.board = Board()
        for kind in KINDS:
            self.board.take(replayed(folder, kind))


class LiveFeed:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.board, self.pulse = settings, Board(), Pulse(settings.grace / 1000)

    def run(self) -> NoReturn:
        while True:
            try:
                self._follow()
            except Mistake as mistake:
                self.pulse.failed = True
                log.warning(f"Waiting for Kafka: {mistake}")
                time.sleep(ROUND_S)

    def _follow(self) -> None:
        """A new board is shown only once it has caught up, so that no deleted post flashes by."""
        board = Board()
        with ExitStack() as stack:
            sources = {
                kind: stack.enter_context(Subscription(self._settings, TOPICS[kind])) for kind in KINDS
            }
            while True:
                clock_s = self._clock()
                for kind, source in sources.items():
                    board.take(decoded(source.records(follow=False), kind))
                self.board = board
                self.pulse.note(clock_s, time.time())
                time.sleep(ROUND_S)

    def _clock(self) -> float | None:
        try:
            clock_ms = min(watermarks(self._settings, Topic.JOBS).values(), default=NEVER)
        except Unreachable:  # a new cluster has no coordinator to ask yet
            return self.pulse.clock_s
        return clock_ms / 1000 if clock_ms > NEVER // 2 else None  # with no event, it runs on from NEVER


Feed = ReplayFeed | LiveFeed
