"""Track records: how the cascades that a user wrote, or joined early, turned out."""

from itertools import repeat
from math import log1p

import numpy as np

from streamproc.arrays import Floats
from streamproc.messages.events import Growth
from streamproc.state.store import Store

EARLY_REPOSTERS = 32
Record = tuple[int, float, float, float, float]
"""When it last changed; posts, and the sum of their log sizes; early reposts, and the sum of theirs."""
BLANK: Record = (0, 0.0, 0.0, 0.0, 0.0)


class TrackRecords:
    def __init__(self, store: Store) -> None:
        self._records, self._changed = store.table("records", str, Record)

    def of(self, users: list[str]) -> Floats:
        return np.array(list(map(self._records.get, users, repeat(BLANK))), dtype=np.float64)[:, 1:]

    def add(self, author: str, growth: Growth) -> None:
        """Enter a cascade at its horizon. Forgotten users are empty."""
        time, size = growth.posted + growth.age_ms, log1p(len(growth.shares))
        if author:
            _, posts, written, reposts, joined = self._records.get(author, BLANK)
            self._records[author] = time, posts + 1, written + size, reposts, joined
            self._changed.add(author)
        for share in growth.shares[:EARLY_REPOSTERS]:
            if share.user:
                _, posts, written, reposts, joined = self._records.get(share.user, BLANK)
                self._records[share.user] = time, posts, written, reposts + 1, joined + size
                self._changed.add(share.user)

    def forget(self, user: str) -> None:
        self._records.pop(user, None)
        self._changed.add(user)

    def expire(self, before: int) -> None:
        for user in [user for user, record in self._records.items() if record[0] < before]:
            self.forget(user)
