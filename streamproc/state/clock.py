"""Decides how far event time has come, from the marks of a stage's sources."""

from collections import defaultdict, deque

from streamproc.messages.events import NEVER
from streamproc.messages.packets import Mark
from streamproc.state.store import Store

QUIET_AFTER_MS = 3000
TRAIL_STEP_MS = 250
TRAIL_LENGTH = 1000


class Clock:
    """The slowest source sets the time, but a quiet one holds nobody back.

    A quiet source vouches for its silence only up to a wall time. So the clock may reach what the others
    had reached `QUIET_AFTER_MS` before that, and run on from there at wall speed. If the worker behind a
    quiet source dies or lags, its word grows old and the clock stops.
    """

    def __init__(self, store: Store, sources: int) -> None:
        self._sources = sources
        self._all_quiet_ms = 0
        self._marks, self._changed = store.table("marks", int, Mark)
        self._trails: dict[int, deque[Mark]] = defaultdict(lambda: deque(maxlen=TRAIL_LENGTH))
        for source, mark in self._marks.items():
            self._trails[source].append(mark)

    def note(self, source: int, mark: Mark) -> None:
        self._marks[source] = mark
        self._changed.add(source)
        trail = self._trails[source]
        if trail and trail[-1].arrived_ms // TRAIL_STEP_MS == mark.arrived_ms // TRAIL_STEP_MS:
            trail.pop()
        trail.append(mark)

    def warm_until(self) -> int:
        return max((mark.warm_until for mark in self._marks.values()), default=NEVER)

    def advance(self, now: int) -> int:
        """The time that follows `now`, given the marks so far."""
        marks = self._marks.values()
        if len(marks) < self._sources:
            return now
        busy = [mark.watermark for mark in marks if not mark.quiet_ms]
        quiet_ms = min((mark.quiet_ms for mark in marks if mark.quiet_ms), default=0)
        if self._all_quiet_ms and not busy:  # run on from here, even if a late event broke the silence
            now += max(quiet_ms - self._all_quiet_ms, 0)
        self._all_quiet_ms = 0 if busy else max(quiet_ms, self._all_quiet_ms)
        now = max(now, min(mark.watermark for mark in marks))
        if not quiet_ms:
            return now
        settled = [_as_of(trail, quiet_ms - QUIET_AFTER_MS) for trail in self._trails.values()]
        paced = max(mark.watermark for mark in settled) + quiet_ms - max(mark.arrived_ms for mark in settled)
        return max(now, min([paced, *busy]))


def _as_of(trail: deque[Mark], wall_ms: int) -> Mark:
    return next((mark for mark in reversed(trail) if mark.arrived_ms <= wall_ms), Mark())
