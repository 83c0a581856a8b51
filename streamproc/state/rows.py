"""Dense row numbers for things that come and go, so that their data can live in arrays."""

from collections.abc import Callable, Iterable
from itertools import count

import numpy as np

from peg_core.arrays import grown
from streamproc.arrays import Ints, Rows
from streamproc.state.store import Store

next_stamp = count(1).__next__
"""A number that no earlier change has had. Caches compare stamps to see what is stale."""


class RowPool:
    def __init__(self, taken: Iterable[int]) -> None:
        used = set(taken)
        self.end = max(used, default=-1) + 1
        self._free = [row for row in range(self.end) if row not in used][::-1]

    def __len__(self) -> int:
        return self.end - len(self._free)

    def take(self, count: int) -> list[int]:
        reused = [self._free.pop() for _ in range(min(count, len(self._free)))]
        start, self.end = self.end, self.end + count - len(reused)
        return [*reused, *range(start, self.end)]

    def give_back(self, rows: Iterable[int]) -> None:
        self._free += rows


class ChangedRows:
    """The rows of a stored table that have changed. `read` gives their values, `None` for a deleted row."""

    def __init__(self, store: Store, table: str, read: Callable[[Ints], Iterable[object]]) -> None:
        self._flags, self._read = np.zeros(0, np.bool_), read
        store.export(table, self._export)

    def add(self, rows: Rows | Ints) -> None:
        self._flags = grown(self._flags, int(rows.max(initial=0)) + 1, False)
        self._flags[rows] = True

    def _export(self) -> Iterable[tuple[int, object]]:
        rows = np.flatnonzero(self._flags)
        self._flags[rows] = False
        return zip(rows.tolist(), self._read(rows), strict=True) if len(rows) else ()
