"""The texts that histories refer to. They belong to no model, so any model can read them."""

import numpy as np
from msgspec import Struct

from streamproc.arrays import Rows
from streamproc.messages.events import Event
from streamproc.state.rows import RowPool, grown, next_stamp
from streamproc.state.store import Store

TEXTLESS = 0
CHARACTERS_KEPT = 1000


class Text(Struct, array_like=True, gc=False):
    time: int
    cascade: str
    author: str
    text: str


class Posts:
    """A row for each post with text. All other posts share the row `TEXTLESS`."""

    def __init__(self, store: Store, horizon_ms: int) -> None:
        self._horizon_ms = horizon_ms
        self._saved, self._changed = store.table("texts", int, Text)
        self._pool = RowPool([TEXTLESS, *self._saved])
        self._of_cascade: dict[str, int] = {}
        self.texts = [""] * self._pool.end
        self.stamps = np.full(self._pool.end, next_stamp(), dtype=np.int64)
        self._authors = np.zeros(self._pool.end, dtype=np.int64)  # hashes, to find a user's posts quickly
        for row, post in sorted(self._saved.items(), key=lambda item: item[1].time):
            self._index(row, post)

    def __len__(self) -> int:
        return len(self._pool)

    def add(self, event: Event) -> int:
        if not event.text:
            return TEXTLESS
        row = self._pool.take()
        if row == len(self.texts):
            self.texts.append("")
            self.stamps = grown(self.stamps, row + 1, 0)
            self._authors = grown(self._authors, row + 1, 0)
        post = self._saved[row] = Text(event.time, event.cascade, event.user, event.text[:CHARACTERS_KEPT])
        self._changed.add(row)
        self._index(row, post)
        self.stamps[row] = next_stamp()
        return row

    def row(self, event: Event) -> int:
        """The row of the open cascade that an event is about."""
        row = self._of_cascade.get(event.cascade)
        return row if row and event.time <= self._saved[row].time + self._horizon_ms else TEXTLESS

    def by_cascade(self, cascade: str) -> list[int]:
        return [self._of_cascade[cascade]] if cascade in self._of_cascade else []

    def by_author(self, user: str) -> list[int]:
        rows: list[int] = np.flatnonzero(self._authors == hash(user)).tolist()
        return [row for row in rows if self._saved[row].author == user]

    def remove(self, rows: list[int]) -> None:
        for row in rows:
            cascade = self._saved.pop(row).cascade
            if self._of_cascade.get(cascade) == row:
                del self._of_cascade[cascade]
            self.texts[row] = ""
        self._authors[rows] = 0
        self.stamps[rows] = next_stamp()
        self._changed.update(rows)
        self._pool.give_back(rows)

    def collect(self, histories: Rows, now: int) -> None:
        """Remove the posts that are past their horizon and in nobody's history."""
        used = np.zeros(self._pool.end + 1, dtype=np.bool_)  # the padding, -1, marks the spare last place
        used[histories] = True
        unused = (row for row in np.flatnonzero(~used).tolist() if row in self._saved)
        self.remove([row for row in unused if self._saved[row].time + self._horizon_ms < now])

    def _index(self, row: int, post: Text) -> None:
        self._of_cascade[post.cascade] = row
        self.texts[row] = post.text
        self._authors[row] = hash(post.author)
