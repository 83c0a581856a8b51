"""Track records: how the cascades that a user wrote, or joined early, turned out."""

from collections.abc import Iterator
from math import log1p
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from peg_core.arrays import compiled, grown, subroutine
from streamproc.arrays import Floats, Ints, Mask, Rows
from streamproc.messages.columns import strings
from streamproc.state.names import NOBODY, Names
from streamproc.state.rows import ChangedRows
from streamproc.state.store import Store

EARLY_REPOSTERS = 32
MEMORY = 0.98  # each new cascade fades the earlier ones by this

FIELDS, HALF = 8, 4
AUTHORED, REPOSTED = slice(0, HALF), slice(HALF, FIELDS)
"""The two halves of a record. Each is a count of cascades, then three sums over them, of log(1 + x):

    authored    the final size, the age in seconds of the middle repost, the reposts after the first few hours
    reposted    the final size, the age in seconds of their own repost, the reposts after it
"""
LATE = 1 / 16  # of the horizon: where an author's "first few hours" end

RECORD = np.dtype([("sums", "<f4", FIELDS), ("changed", "<i8")])


class Cascades(NamedTuple):
    """Cascades in the order of time. Each has a run of sharers: its author, then its reposters."""

    bounds: Ints
    ended: Mask  # it has reached its horizon
    times: Ints
    ages_s: Floats


class TrackRecords:
    def __init__(self, store: Store) -> None:
        self._users = Names(store, "recorded")
        self._records = np.zeros(self._users.end, RECORD)
        saved = dict(store.load("records", int, bytes))
        self._records[list(saved)] = np.frombuffer(b"".join(saved.values()), RECORD)
        self._changed = ChangedRows(store, "records", self._export)

    def keep(self, cascades: Cascades, users: pl.Series, ages_s: Floats) -> Floats:
        """Enter the cascades that ended. For the others' sharers, return their records: [sharers, fields].

        A record is all 0 for a user with none. Forgotten users are empty.
        """
        counts = np.diff(cascades.bounds)
        ended, ranks = (
            cascades.ended.repeat(counts),
            np.arange(len(users)) - cascades.bounds[:-1].repeat(counts),
        )
        rows, entering = np.full(len(users), NOBODY, np.int32), ended & (ranks <= EARLY_REPOSTERS)
        rows[entering] = self._users.enter(users.filter(entering))
        rows[~ended] = self._users.find(users.filter(~ended))
        self._records = grown(self._records, self._users.end, 0)
        self._changed.add(rows[entering & (rows != NOBODY)])
        return _keep(self._records, cascades, rows, ages_s)

    def forget(self, user: str) -> None:
        rows = self._users.find(strings([user]))
        self._erase(rows[rows != NOBODY])

    def expire(self, before: int) -> None:
        self._erase(np.flatnonzero(self._records["sums"].any(axis=1) & (self._records["changed"] < before)))

    def _erase(self, rows: Rows | Ints) -> None:
        self._users.remove(rows)
        self._records[rows] = 0
        self._changed.add(rows)

    def _export(self, rows: Ints) -> Iterator[bytes | None]:
        blank, records = bytes(RECORD.itemsize), self._records.take(rows).view(f"V{RECORD.itemsize}").tolist()
        return (None if record == blank else record for record in records)


@compiled
def _keep(records: NDArray[Any], cascades: Cascades, rows: Rows, ages_s: Floats) -> Floats:
    seen = np.zeros((len(rows), FIELDS))
    for cascade, time in enumerate(cascades.times):
        author, end = cascades.bounds[cascade], cascades.bounds[cascade + 1]
        size, late = end - author - 1, 0
        for sharer in range(author, end):
            late += ages_s[sharer] > LATE * cascades.ages_s[cascade]
            if rows[sharer] == NOBODY:
                continue
            if not cascades.ended[cascade]:
                for field in range(FIELDS):
                    seen[sharer, field] = records[rows[sharer]].sums[field]
            elif sharer > author:
                _enter(records[rows[sharer]], HALF, time, size, ages_s[sharer], end - sharer - 1)
        if cascades.ended[cascade] and rows[author] != NOBODY:
            _enter(records[rows[author]], 0, time, size, ages_s[author + (size > 0) + size // 2], late)
    return seen


@subroutine
def _enter(record: Any, first: int, time: int, size: int, age_s: float, later: int) -> None:
    for field, value in enumerate((1.0, log1p(size), log1p(age_s), log1p(later)), first):
        record.sums[field] = MEMORY * record.sums[field] + value
    record.changed = time
