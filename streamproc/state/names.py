"""Dense numbers for ids that come and go, so that what is known of them can live in arrays."""

from collections.abc import Callable, Iterable
from itertools import repeat

import numpy as np

from streamproc.arrays import Ints, Mask, Rows, Texts
from streamproc.state.rows import RowPool, grown
from streamproc.state.store import Store

PAGE = 32
NOBODY = -1


class Names:
    """`names[number]` is an id. The empty id is `NOBODY`, whose place is the spare last one."""

    def __init__(self, store: Store, table: str) -> None:
        self._numbers = _Numbers(self._join)
        self._numbers[""] = NOBODY
        for page, names in store.load(table, int, list[str]):
            self._numbers.update((name, number) for number, name in enumerate(names, page * PAGE) if name)
        self._pool = RowPool(self._numbers.values())
        self._names: Texts = np.full(self.end + 1, "", dtype=object)
        self._names[list(self._numbers.values())] = list(self._numbers)
        self._changed: set[int] = store.track(table, lambda pages: map(self._page, pages))

    def __len__(self) -> int:
        return len(self._pool)

    def __getitem__(self, numbers: Rows | Ints) -> Texts:
        return self._names[numbers]

    @property
    def end(self) -> int:
        """All numbers are below this."""
        return self._pool.end

    def find(self, names: Iterable[str]) -> Rows:
        """Each id's number, or `NOBODY`."""
        return np.fromiter(map(self._numbers.get, names, repeat(NOBODY)), np.int32)

    def enter(self, names: Iterable[str]) -> Rows:
        """Each id's number. A new id gets one."""
        return np.fromiter(map(self._numbers.__getitem__, names), np.int32)

    def remove(self, numbers: Rows | Ints) -> None:
        for name in self._names[numbers].tolist():
            del self._numbers[name]
        self._names[numbers] = ""
        self._changed.update((numbers // PAGE).tolist())
        self._pool.give_back(numbers[::-1].tolist())

    def all_but(self, *used: Rows) -> Ints:
        spare: Mask = self._names != ""
        for numbers in used:
            spare[numbers] = False
        return np.flatnonzero(spare)

    def _join(self, name: str) -> int:
        number = self._pool.take()
        if number + 2 > len(self._names):
            self._names = grown(self._names, number + 2, "")
        self._names[number] = name
        self._changed.add(number // PAGE)
        return number

    def _page(self, page: int) -> list[str] | None:
        names: list[str] = self._names[page * PAGE : (page + 1) * PAGE].tolist()
        return names if any(names) else None


class _Numbers(dict[str, int]):
    def __init__(self, join: Callable[[str], int]) -> None:
        self._join = join

    def __missing__(self, name: str) -> int:
        number = self[name] = self._join(name)
        return number
