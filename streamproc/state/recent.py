"""Things that are remembered for a while: retractions, and reposts that wait for their post."""

from collections import defaultdict
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from streamproc.messages.events import NEVER, Event, Kind
from streamproc.state.store import Store


class Retractions:
    """The time of each key's latest retraction, so that a repeated event can't undo it."""

    def __init__(self, store: Store, table: str) -> None:
        self._times, self._changed = store.table(table, tuple[str, ...], int)
        self._oldest = sorted((time, key) for key, time in self._times.items())

    def __bool__(self) -> bool:
        return bool(self._times)

    def time(self, *key: str) -> int:
        return self._times.get(key, NEVER)

    def add(self, time: int, *key: str) -> bool:
        """True if this is news."""
        if time <= self.time(*key):
            return False
        self._times[key] = time
        self._changed.add(key)
        heappush(self._oldest, (time, key))
        return True

    def expire(self, before: int) -> None:
        while self._oldest and self._oldest[0][0] < before:
            time, key = heappop(self._oldest)
            if self._times[key] == time:
                del self._times[key]
                self._changed.add(key)


class Orphan(NamedTuple):
    """The leading fields of an event."""

    time: int
    kind: Kind
    cascade: str
    user: str
    other: str
    followers: int


class Orphans:
    """Reposts and unreposts whose post may yet come."""

    def __init__(self, store: Store) -> None:
        self._held, self._changed = store.table("orphans", Orphan, bool)
        self._oldest = list(self._held)
        heapify(self._oldest)
        self._by_cascade: dict[str, set[Orphan]] = defaultdict(set)
        for orphan in self._held:
            self._by_cascade[orphan.cascade].add(orphan)

    def hold(self, event: Event) -> None:
        orphan = Orphan(event.time, event.kind, event.cascade, event.user, event.other, event.followers)
        self._held[orphan] = True
        self._changed.add(orphan)
        self._by_cascade[event.cascade].add(orphan)
        heappush(self._oldest, orphan)

    def claim(self, cascade_id: str, since: int) -> list[Event]:
        if cascade_id not in self._by_cascade:
            return []
        claimed = sorted(orphan for orphan in self._by_cascade[cascade_id] if orphan.time >= since)
        return [Event(*orphan) for orphan in claimed if self._drop(orphan)]

    def expire(self, before: int) -> int:
        """Returns how many reposts never found their post."""
        lost = 0
        while self._oldest and self._oldest[0][0] < before:
            orphan = heappop(self._oldest)
            lost += self._drop(orphan) and orphan.kind is Kind.REPOST
        return lost

    def _drop(self, orphan: Orphan) -> bool:
        if not self._held.pop(orphan, False):
            return False
        self._changed.add(orphan)
        siblings = self._by_cascade[orphan.cascade]
        siblings.remove(orphan)
        if not siblings:
            del self._by_cascade[orphan.cascade]
        return True
