"""Dense numbers for ids that come and go, so that what is known of them can live in arrays."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from peg_core.arrays import grown
from streamproc.arrays import Ints, Rows
from streamproc.state.rows import ChangedRows, RowPool
from streamproc.state.store import Store

PAGE = 32
NOBODY = -1
SPARE_CODES = 100_000


class Names:
    """`names[numbers]` are the ids. The empty id is `NOBODY`.

    Polars' categories turn a column of ids into codes, several times as fast as a dictionary. They never
    drop an id, so they are made anew once most of their codes are of no use.
    """

    _coded: int  # all codes are below this
    _numbers: Rows  # by code

    def __init__(self, store: Store, table: str) -> None:
        pages = dict(store.load(table, int, list[str]))
        names = pl.Series(list(chain.from_iterable(pages.values())), dtype=pl.String)
        numbers = (PAGE * np.array(list(pages), np.int32)[:, None] + np.arange(PAGE)).ravel()
        numbers = numbers[(names != "").to_numpy()]
        self._pool = RowPool(numbers.tolist())
        self._recode(numbers, names.filter(names != ""))
        self._changed = ChangedRows(store, table, self._export)

    def __len__(self) -> int:
        return len(self._pool)

    def __getitem__(self, numbers: Rows | Ints) -> pl.Series:
        return pl.Series(self._codes[numbers]).cat.to(self._categorical).cast(pl.String)

    @property
    def end(self) -> int:
        """All numbers are below this."""
        return self._pool.end

    def find(self, names: pl.Series) -> Rows:
        """Each id's number, or `NOBODY`."""
        codes = self._encode(names)
        return self._numbers[codes]

    def enter(self, names: pl.Series) -> Rows:
        """Each id's number. A new id gets one."""
        codes = self._encode(names)
        numbers = self._numbers[codes]
        if (new := (numbers == NOBODY) & (codes > 0)).any():
            joining = np.unique(codes[new])
            self._assign(np.array(self._pool.take(len(joining))), joining)
            numbers[new] = self._numbers[codes[new]]
            self._changed.add(self._numbers[joining] // PAGE)
        return numbers

    def remove(self, numbers: Rows | Ints) -> None:
        self._numbers[self._codes[numbers]], self._codes[numbers] = NOBODY, 0
        self._changed.add(numbers // PAGE)
        self._pool.give_back(numbers[::-1].tolist())

    def all_but(self, *used: Rows | Ints) -> Ints:
        spare = self._codes > 0
        for numbers in used:
            spare[numbers] = False
        return np.flatnonzero(spare)

    def _encode(self, names: pl.Series) -> Ints:
        if self._coded > 2 * len(self) + SPARE_CODES:
            self._recode(numbers := self.all_but(), self[numbers])
        codes = names.cast(self._categorical).cat.physical().to_numpy().astype(np.int64)
        self._coded = max(self._coded, codes.max(initial=0) + 1)
        self._numbers = grown(self._numbers, self._coded, NOBODY)
        return codes

    def _recode(self, numbers: Ints, names: pl.Series) -> None:
        self._categorical = pl.Categorical(pl.Categories.random())
        self._blank = pl.Series([""], dtype=self._categorical)  # takes the code 0, and keeps the codes alive
        self._coded = 0
        self._numbers = np.zeros(0, np.int32)
        self._codes = np.zeros(0, np.uint32)  # by number. `NOBODY`'s is the spare last
        self._assign(numbers, self._encode(names))

    def _assign(self, numbers: Ints, codes: Ints) -> None:
        self._codes = grown(self._codes, self.end + PAGE, 0)
        self._codes[numbers], self._numbers[codes] = codes, numbers

    def _export(self, pages: Ints) -> Iterator[list[str] | None]:
        names = self[(PAGE * pages[:, None] + np.arange(PAGE)).ravel()].to_list()
        rows = (names[start : start + PAGE] for start in range(0, len(names), PAGE))
        return (row if any(row) else None for row in rows)
