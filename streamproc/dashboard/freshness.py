"""Whether the page can be trusted. Workers' clocks run on when a stream is quiet, and stop when they do."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from streamproc.delivery.wording import span

SILENCE_S = 30
LAG_S = 120


class Freshness(NamedTuple):
    tone: Literal["good", "plain", "warn", "bad"]
    label: str
    detail: str


REPLAY = Freshness("plain", "Replay", "This is the end of a replay, not live data.")


@dataclass
class Pulse:
    grace_s: float
    failed: bool = False
    clock_s: float | None = None
    """The event time that all workers have passed."""
    _read_at: float = 0
    _moved_at: float = 0

    def note(self, clock_s: float | None, wall_s: float) -> None:
        """All results up to the workers' clock have been read."""
        if clock_s != self.clock_s:
            self._moved_at = wall_s
        self.clock_s, self._read_at, self.failed = clock_s, wall_s, False

    def freshness(self, wall_s: float) -> Freshness:
        if self.failed or (self._read_at and wall_s > self._read_at + SILENCE_S):
            return Freshness("bad", "No Kafka", "Kafka does not answer. What you see may be out of date.")
        if not self._read_at:
            return Freshness("plain", "Loading", "Reading the results so far.")
        if self.clock_s is None:
            return Freshness("warn", "Waiting", "No worker has handled an event yet.")
        if (still_s := wall_s - self._moved_at) > SILENCE_S:
            return Freshness("bad", "Stalled", f"The workers have not moved on for {span(still_s)}.")
        if (lag_s := wall_s - self.clock_s) > LAG_S + self.grace_s:
            return Freshness("warn", "Behind", f"The workers are at events from {span(lag_s)} ago.")
        return Freshness("good", "Live", "The workers are keeping up.")
