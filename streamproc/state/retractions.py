"""Retractions that are remembered for a while."""

from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import repeat

import numpy as np

from streamproc.arrays import Ints
from streamproc.messages.events import NEVER
from streamproc.state.store import Store


class Retractions:
    """The time of each key's latest retraction, so that a repeated event can't undo it."""

    def __init__(self, store: Store, table: str) -> None:
        self.all, self._changed = store.table(table, tuple[str, ...], int)
        self._oldest = sorted((time, key) for key, time in self.all.items())

    def times(self, keys: Iterable[tuple[str, ...]]) -> Ints:
        return np.fromiter(map(self.all.get, keys, repeat(NEVER)), np.int64)

    def add(self, time: int, *key: str) -> bool:
        """True if this is news."""
        if time <= self.all.get(key, NEVER):
            return False
        self.all[key] = time
        self._changed.add(key)
        heappush(self._oldest, (time, key))
        return True

    def expire(self, before: int) -> None:
        while self._oldest and self._oldest[0][0] < before:
            time, key = heappop(self._oldest)
            if self.all[key] == time:
                del self.all[key]
                self._changed.add(key)
