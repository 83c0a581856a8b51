"""Sorts any number of events in bounded memory."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import Any, NamedTuple
from weakref import finalize

import polars as pl

from streamproc.messages.columns import EVENTS
from streamproc.messages.events import NEVER

RUN_ROWS = 4_000_000
RUN_BYTES = 256 * 2**20
PAGES_IN_RUN = 256
PAGES_MERGED = 32
ORDER = list(EVENTS)


class Page(NamedTuple):
    first: tuple[Any, ...]
    offset: int
    size: int


class SortedEvents:
    """What doesn't fit one run in memory lies in a scratch file, as the pages of sorted runs."""

    def __init__(self, frames: Iterable[pl.DataFrame]) -> None:
        self._pages: list[Page] = []
        self._file = TemporaryFile()  # noqa: SIM115
        finalize(self, self._file.close)
        self._length, self.start, self.end = 0, -NEVER, NEVER
        run = EVENTS.to_frame()
        for frame in filter(len, frames):
            first, last = frame.select(first=pl.min("time"), last=pl.max("time")).row(0)
            self._length, self.start, self.end = (
                self._length + len(frame),
                min(self.start, first),
                max(self.end, last),
            )
            run.vstack(frame.select(ORDER), in_place=True)
            if len(run) >= RUN_ROWS or run.estimated_size() >= RUN_BYTES:
                self._spill(run)
                run = run.clear()
        if self._pages and len(run):
            self._spill(run)
            run = run.clear()
        self._run = run.sort(ORDER)
        self._pages.sort()
        self._file.flush()

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Pages are merged in the order of their first rows: no unread row precedes the next page's first."""
        held = self._run
        for start in range(0, len(self._pages), PAGES_MERGED):
            end = start + PAGES_MERGED
            merged = pl.concat([held, *map(self._read, self._pages[start:end])]).sort(ORDER)
            done = _rank(merged, self._pages[end].first) if end < len(self._pages) else len(merged)
            if done:
                yield merged[:done]
            held = merged[done:]
        if len(held):
            yield held

    def _spill(self, run: pl.DataFrame) -> None:
        for page in run.sort(ORDER).iter_slices(len(run) // PAGES_IN_RUN + 1):
            data = page.write_ipc(None, compression="lz4").getvalue()
            self._pages.append(Page(page.row(0), self._file.tell(), self._file.write(data)))

    def _read(self, page: Page) -> pl.DataFrame:
        return pl.read_ipc(os.pread(self._file.fileno(), page.size, page.offset))


def _rank(frame: pl.DataFrame, row: tuple[Any, ...]) -> int:
    return bisect_right(range(len(frame)), row, key=frame.row)
