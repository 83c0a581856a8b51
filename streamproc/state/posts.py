"""The texts that histories refer to. They belong to no model, so any model can read them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from streamproc.arrays import Ints, Rows, Texts
from streamproc.messages.events import NEVER, Kind
from streamproc.state.rows import RowPool, grown, next_stamp
from streamproc.state.store import Store

TEXTLESS = 0
CHARACTERS_KEPT = 1000

SavedPost = tuple[int, str, str, str]
"""The time, the cascade, the author and the text."""


class Posts:
    """A row for each post with text. All other posts share the row `TEXTLESS`."""

    def __init__(self, store: Store, horizon_ms: int) -> None:
        saved = sorted(store.load("texts", int, tuple[int, str, str, str]), key=lambda item: item[1][0])
        self._horizon_ms = horizon_ms
        self._changed: set[int] = store.track("texts", self._export)
        self._pool = RowPool([TEXTLESS, *(row for row, _ in saved)])
        self._of_cascade = {post[1]: row for row, post in saved}
        self._words: Texts = np.full((self._pool.end, 3), "", dtype=object)  # cascade, author, text
        self._times, self._authors, self.stamps = (np.full(self._pool.end, NEVER) for _ in range(3))
        if saved:
            posts = np.array([post for _, post in saved], dtype=object)
            self._put(np.array([row for row, _ in saved]), posts[:, 0], posts[:, 1:])

    def __len__(self) -> int:
        return len(self._pool)

    @property
    def texts(self) -> Texts:
        return self._words[:, 2]

    def apply(self, events: pl.DataFrame) -> tuple[Rows, list[int]]:
        """The row that each post and repost is about, -1 for other events. And the rows that are deleted."""
        times, kinds, cascades = (events[name].to_numpy() for name in ("time", "kind", "cascade"))
        rows, worded = (
            np.zeros(len(events), np.int32),
            np.flatnonzero(events["text"].str.len_bytes().to_numpy()),
        )
        rows[worded] = self._pool.take_many(len(worded))
        texts = events["text"].gather(worded).str.head(CHARACTERS_KEPT)
        words = cascades[worded], events["user"].gather(worded).to_numpy(), texts.to_numpy()
        self._put(rows[worded], times[worded], np.stack(words, axis=1))
        self._changed.update(rows[worded].tolist())

        latest = np.fromiter(self._latest(cascades.tolist(), rows.tolist()), np.int32)
        rows = np.where(
            (kinds == Kind.REPOST) & (times <= self._times[latest] + self._horizon_ms), latest, rows
        )
        rows[(kinds != Kind.POST) & (kinds != Kind.REPOST)] = -1
        return rows, latest[(kinds == Kind.DELETE) & (latest != TEXTLESS)].tolist()

    def by_author(self, user: str) -> list[int]:
        rows = np.flatnonzero(self._authors == hash(user))
        own: list[int] = rows[self._words[rows, 1] == user].tolist()
        return own

    def remove(self, rows: list[int]) -> None:
        for row, cascade in zip(rows, self._words[rows, 0].tolist(), strict=True):
            if self._of_cascade.get(cascade) == row:
                del self._of_cascade[cascade]
        self._words[rows], self._times[rows], self._authors[rows], self.stamps[rows] = (
            "",
            NEVER,
            0,
            next_stamp(),
        )
        self._changed.update(rows)
        self._pool.give_back(rows)

    def collect(self, histories: Rows, now: int) -> None:
        """Remove the posts that are past their horizon and in nobody's history."""
        spent = np.append((self._times > NEVER) & (self._times + self._horizon_ms < now), False)
        spent[histories] = False  # the padding, -1, marks the spare last place
        self.remove(np.flatnonzero(spent).tolist())

    def _put(self, rows: Rows, times: Ints, words: Texts) -> None:
        self._words = grown(self._words, self._pool.end, "")
        self._times, self._authors, self.stamps = (
            grown(column, self._pool.end, NEVER) for column in (self._times, self._authors, self.stamps)
        )
        self._words[rows], self._times[rows], self.stamps[rows] = words, times, next_stamp()
        self._authors[rows] = list(map(hash, words[:, 1].tolist()))  # to find a user's posts quickly

    def _latest(self, cascades: list[str], new_rows: list[int]) -> Iterator[int]:
        """Each event's cascade's newest row at that moment."""
        of_cascade = self._of_cascade
        for cascade, row in zip(cascades, new_rows, strict=True):
            if row:
                of_cascade[cascade] = row
            yield row or of_cascade.get(cascade, TEXTLESS)

    def _export(self, rows: list[int]) -> Iterator[SavedPost | None]:
        posts = zip(self._times[rows].tolist(), *self._words[rows].T.tolist(), strict=True)
        return (post if post[0] > NEVER else None for post in posts)
