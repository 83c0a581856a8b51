"""The texts that histories refer to. They belong to no model, so any model can read them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from peg_core.arrays import compiled, grown
from streamproc.arrays import Ints, Rows, Texts
from streamproc.messages.events import NEVER, Kind
from streamproc.state.names import NOBODY, Names
from streamproc.state.rows import ChangedRows, RowPool, next_stamp
from streamproc.state.store import Store

TEXTLESS = 0
CHARACTERS_KEPT = 1000
TIME, CASCADE, AUTHOR = range(3)


class Posts:
    """A row for each post with text. All other posts share the row `TEXTLESS`."""

    def __init__(self, store: Store, horizon_ms: int) -> None:
        saved = sorted(store.load("texts", int, tuple[list[int], str]), key=lambda item: item[1][0])
        self._horizon_ms = horizon_ms
        self._changed = ChangedRows(store, "texts", self._export)
        self._pool = RowPool([TEXTLESS, *(row for row, _ in saved)])
        self._cascades, self._authors = Names(store, "cascades"), Names(store, "authors")
        self.texts: Texts = np.full(1, "", dtype=object)
        self.stamps: Ints = np.full(1, next_stamp())
        self._facts: Ints = np.full((1, 3), NEVER)
        self._newest: Rows = np.zeros(self._cascades.end + 1, np.int32)  # row, by cascade
        if saved:
            rows, facts = np.array([row for row, _ in saved]), np.array([post[0] for _, post in saved])
            self._put(rows, facts, [post[1] for _, post in saved])
            self._newest[facts[:, CASCADE]] = rows

    def __len__(self) -> int:
        return len(self._pool)

    def apply(self, events: pl.DataFrame) -> tuple[Rows, list[int]]:
        """The row that each post and repost is about, -1 for other events. And the rows that are deleted."""
        times, kinds = events["time"].to_numpy(), events["kind"].to_numpy()
        rows, worded = np.zeros(len(events), np.int32), (events["text"] != "").to_numpy()
        if worded.any():
            new = events.filter(worded)
            rows[worded] = self._pool.take(len(new))
            facts = times[worded], self._cascades.enter(new["cascade"]), self._authors.enter(new["user"])
            self._put(rows[worded], np.stack(facts, axis=1), new["text"].str.head(CHARACTERS_KEPT).to_list())
            self._changed.add(rows[worded])

        cascades = self._cascades.find(events["cascade"])
        newest = _follow(self._newest, cascades, rows)
        reposts = (kinds == Kind.REPOST) & (times <= self._facts[newest, TIME] + self._horizon_ms)
        rows[reposts] = newest[reposts]
        rows[(kinds != Kind.POST) & (kinds != Kind.REPOST)] = -1
        deletes = (kinds == Kind.DELETE) & (cascades != NOBODY)
        return rows, self._deleted(cascades[deletes], times[deletes]) if deletes.any() else []

    def forget(self, user: pl.Series) -> list[int]:
        """Drop an author's name. Returns their rows, which must be removed."""
        if (author := self._authors.find(user)) == NOBODY:
            return []
        rows = np.flatnonzero(self._facts[:, AUTHOR] == author)
        self._facts[rows, AUTHOR] = NOBODY
        self._authors.remove(author)
        return rows.tolist()

    def remove(self, rows: Ints) -> None:
        """With the ids that only they have: a cascade's may name its author."""
        cascades = self._facts[rows, CASCADE]
        self._newest[cascades[self._newest[cascades] == rows]] = TEXTLESS
        self.texts[rows], self._facts[rows], self.stamps[rows] = "", NEVER, next_stamp()
        self._changed.add(rows)
        self._pool.give_back(rows.tolist())
        for names, column in (self._cascades, CASCADE), (self._authors, AUTHOR):
            names.remove(names.all_but(self._facts[self._facts[:, TIME] > NEVER, column]))

    def collect(self, histories: Rows, now: int) -> None:
        """Remove the posts that are past their horizon and in nobody's history."""
        times = self._facts[:, TIME]
        spent = np.append((times > NEVER) & (times + self._horizon_ms < now), False)
        spent[histories] = False  # the padding, -1, marks the spare last place
        self.remove(np.flatnonzero(spent))

    def _deleted(self, cascades: Rows, times: Ints) -> list[int]:
        """A delete takes every post so far with its id."""
        until, rows = np.full(self._cascades.end, NEVER), np.flatnonzero(self._facts[:, TIME] > NEVER)
        np.maximum.at(until, cascades, times)
        deleted: list[int] = rows[self._facts[rows, TIME] <= until[self._facts[rows, CASCADE]]].tolist()
        return deleted

    def _put(self, rows: Rows, facts: Ints, texts: list[str]) -> None:
        end = self._pool.end
        self.texts, self.stamps = grown(self.texts, end, ""), grown(self.stamps, end, 0)
        self._facts, self._newest = (
            grown(self._facts, end, NEVER),
            grown(self._newest, self._cascades.end + 1, 0),
        )
        self.texts[rows], self._facts[rows], self.stamps[rows] = np.array(texts, object), facts, next_stamp()

    def _export(self, rows: Ints) -> Iterator[tuple[list[int], str] | None]:
        posts = zip(self._facts[rows].tolist(), self.texts[rows].tolist(), strict=True)
        return (post if post[1] else None for post in posts)


@compiled
def _follow(newest: Rows, cascades: Rows, new_rows: Rows) -> Rows:
    """Each event's cascade's newest row at that moment."""
    rows = np.empty_like(new_rows)
    for event, cascade in enumerate(cascades):
        if new_rows[event] != TEXTLESS:
            newest[cascade] = new_rows[event]
        rows[event] = newest[cascade]
    return rows
