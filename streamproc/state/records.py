"""Track records: how the cascades that a user wrote, or joined early, turned out."""

from itertools import repeat
from math import log1p
from struct import Struct

import numpy as np

from streamproc.arrays import Floats
from streamproc.messages.events import Growth
from streamproc.state.store import Store

EARLY_REPOSTERS = 32
MEMORY = 0.98  # each new cascade fades the earlier ones by this

AUTHORED, REPOSTED = slice(0, 4), slice(4, 8)
"""The two halves of a record. Each is a count of cascades, then three sums over them, of log(1 + x):

    authored    the final size, the age in seconds of the middle repost, the reposts after the first few hours
    reposted    the final size, the age in seconds of their own repost, the reposts after it
"""
LATE = 1 / 16  # of the horizon: where an author's "first few hours" end

RECORD = Struct("<8fq")  # packed, so that a cascade's records join into an array; last, when it changed
BLANK = bytes(RECORD.size)


class TrackRecords:
    def __init__(self, store: Store) -> None:
        self._records, self._changed = store.table("records", str, bytes)

    def of(self, users: list[str]) -> Floats:
        """[users, fields], all 0 for a user with no record."""
        packed = b"".join(map(self._records.get, users, repeat(BLANK)))
        return np.frombuffer(packed, "<f4").reshape(-1, RECORD.size // 4)[:, : REPOSTED.stop].astype(float)

    def add(self, author: str, growth: Growth) -> None:
        """Enter a cascade at its horizon. Forgotten users are empty."""
        shares, size, time = growth.shares, len(growth.shares), growth.posted + growth.age_ms
        middle_ms = shares[size // 2].age_ms if shares else 0
        late = sum(share.age_ms > LATE * growth.age_ms for share in shares)
        self._enter(author, AUTHORED, time, size, middle_ms, late)
        for rank, share in enumerate(shares[:EARLY_REPOSTERS], 1):
            self._enter(share.user, REPOSTED, time, size, share.age_ms, size - rank)

    def forget(self, user: str) -> None:
        self._records.pop(user, None)
        self._changed.add(user)

    def expire(self, before: int) -> None:
        for user in [user for user, record in self._records.items() if RECORD.unpack(record)[-1] < before]:
            self.forget(user)

    def _enter(self, user: str, half: slice, time: int, size: int, age_ms: int, later: int) -> None:
        if not user:
            return
        *fields, _ = RECORD.unpack(self._records.get(user, BLANK))
        count, sizes, ages, laters = fields[half]
        fields[half] = (
            MEMORY * count + 1,
            MEMORY * sizes + log1p(size),
            MEMORY * ages + log1p(age_ms / 1000),
            MEMORY * laters + log1p(later),
        )
        self._records[user] = RECORD.pack(*fields, time)
        self._changed.add(user)
