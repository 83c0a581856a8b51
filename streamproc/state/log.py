"""Tables that grow at one end and shrink at the other, so that their changes fall on few pages."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from peg_core.arrays import subroutine
from streamproc.arrays import Ints, Mask
from streamproc.state.store import Store

PAGE = 32
START, END = range(2)


class Ring(NamedTuple):
    """A log as compiled code sees it. A row keeps its serial number for as long as it lives."""

    rows: NDArray[Any]
    span: Ints  # the serial numbers [START, END) that live
    edited: Mask  # [pages]


@subroutine
def at(ring: Ring, serial: int) -> Any:
    return ring.rows[serial & (len(ring.rows) - 1)]


@subroutine
def edit(ring: Ring, serial: int) -> Any:
    """A row whose changes are to be stored."""
    ring.edited[serial // PAGE & (len(ring.edited) - 1)] = True
    return at(ring, serial)


@subroutine
def append(ring: Ring) -> int:
    """The serial number of a new row, for which there must be room."""
    ring.span[END] += 1
    return int(ring.span[END] - 1)


class Log:
    """Its rows are NumPy records, or texts."""

    def __init__(self, store: Store, table: str, dtype: DTypeLike) -> None:
        self.ring = Ring(np.zeros(PAGE, dtype), np.zeros(2, np.int64), np.zeros(1, np.bool_))
        self._edited: set[int] = set()
        pages = sorted(store.load(table, int, tuple[int, bytes | list[str]]))
        self.ring.span[:] = pages[0][1][0] if pages else 0
        for _, (_, rows) in pages:
            self.extend(np.frombuffer(rows, dtype) if isinstance(rows, bytes) else np.array(rows, dtype))
        self._stored = self.serials
        store.export(table, self._changes)

    @property
    def serials(self) -> range:
        return range(*self.ring.span.tolist())

    def __getitem__(self, serials: Ints) -> NDArray[Any]:
        return self.ring.rows.take(serials & (len(self.ring.rows) - 1))

    def __setitem__(self, serials: Ints, value: object) -> None:
        places = serials & (len(self.ring.rows) - 1)
        self.ring.rows[places], self.ring.edited[places // PAGE] = value, True

    def all(self) -> tuple[Ints, NDArray[Any]]:
        serials = np.arange(*self.ring.span)
        return serials, self[serials]

    def extend(self, rows: NDArray[Any]) -> None:
        self.make_room(len(rows))
        self.ring.rows.put(
            np.arange(len(rows)) + self.ring.span[END] % len(self.ring.rows), rows, mode="wrap"
        )
        self.ring.span[END] += len(rows)

    def make_room(self, count: int) -> None:
        if (needed := len(self.serials) + count + PAGE) > len(self.ring.rows):
            self._gather_edits()
            (serials, rows), room = self.all(), 1 << needed.bit_length()
            self.ring = Ring(np.zeros(room, rows.dtype), self.ring.span, np.zeros(room // PAGE, np.bool_))
            self.ring.rows[serials & (room - 1)] = rows

    def _gather_edits(self) -> None:
        first, flags = self.serials.start // PAGE, self.ring.edited
        self._edited.update((first + (np.flatnonzero(flags) - first) % len(flags)).tolist())
        flags[:] = False

    def _changes(self) -> Iterator[tuple[int, tuple[int, bytes | list[str]] | None]]:
        """Each page begins with its first row's serial number. So even an empty log has a page."""
        self._gather_edits()
        (start, end), old = self.ring.span.tolist(), self._stored
        first, last = start // PAGE, end // PAGE
        pages, self._edited, self._stored = self._edited, set(), self.serials
        if start > old.start:
            yield from ((page, None) for page in range(old.start // PAGE, min(first, old.stop // PAGE + 1)))
            pages.add(first)
        if end > old.stop:
            pages.update(range(max(first, old.stop // PAGE), last + 1))
        for page in pages:
            if first <= page <= last:
                low, high = max(start, page * PAGE), min(end, (page + 1) * PAGE)
                rows = self.ring.rows[low % len(self.ring.rows) :][: high - low]
                yield page, (low, rows.tolist() if rows.dtype.hasobject else rows.tobytes())
