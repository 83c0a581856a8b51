"""What is known of the users: their rolling histories, and the graph between them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from peg_core.arrays import compiled, grown
from peg_core.graph import FOLLOW, LEARN, UNFOLLOW, FollowGraph
from streamproc.arrays import Ints, Rows
from streamproc.messages.columns import strings
from streamproc.messages.events import NEVER, Kind
from streamproc.state.names import NOBODY, Names
from streamproc.state.posts import TEXTLESS, Posts
from streamproc.state.rows import ChangedRows, next_stamp
from streamproc.state.store import Store

HISTORY_LENGTH = 24
ACTIONS = np.zeros(Kind.FORGET, np.int8)
ACTIONS[[Kind.FOLLOW, Kind.UNFOLLOW, Kind.REPOST]] = FOLLOW, UNFOLLOW, LEARN

SavedUser = tuple[int, bytes, bytes]
"""The time last seen, the history and the edges."""


class Network:
    """`histories[user]` holds rows of `posts`, oldest first, padded on the left with -1."""

    def __init__(self, store: Store, horizon_ms: int) -> None:
        saved = dict(store.load("users", int, tuple[int, bytes, bytes]))
        self._changed = ChangedRows(store, "users", self._export)
        self._collect_at = 0
        self._retracted: set[int] = set()
        self.names = Names(store, "names")
        self.posts = Posts(store, horizon_ms)
        self.graph = FollowGraph()
        self.histories: Rows = np.full((self.names.end, HISTORY_LENGTH), -1, dtype=np.int32)
        self.history_stamps: Ints = np.full(self.names.end, next_stamp(), dtype=np.int64)
        self._seen: Ints = np.full(self.names.end, NEVER, dtype=np.int64)
        if saved:
            rows, (seen, histories, edges) = (
                np.array(list(saved), np.int32),
                zip(*saved.values(), strict=True),
            )
            padded = b"".join(history.rjust(4 * HISTORY_LENGTH, b"\xff") for history in histories)
            self._seen[rows], self.histories[rows] = seen, np.frombuffer(padded, "<i4").reshape(len(rows), -1)
            self.graph.restore(rows, edges)

    def rows(self, users: list[str]) -> Rows:
        """Each user's row, or -1 for a stranger."""
        return self.names.find(strings(users))

    def apply(self, events: pl.DataFrame) -> None:
        """Take in posts, reposts, follows, unfollows and deletes, in order."""
        times, kinds = events["time"].to_numpy(), events["kind"].to_numpy()
        posts, deleted = self.posts.apply(events)
        self._retracted.update(deleted)
        pairs, unfollows = pl.concat([events["user"], events["other"]]), kinds == Kind.UNFOLLOW
        rows, joining = np.empty((2, len(events)), np.int32), np.tile(~unfollows, 2)
        rows.ravel()[joining] = self.names.enter(pairs.filter(joining))
        if unfollows.any():  # they make no stranger known
            known = self.names.find(pairs.filter(~joining)).reshape(2, -1)
            rows[:, unfollows] = np.where((known != NOBODY).all(axis=0), known, NOBODY)
        users, others = rows

        self.histories = grown(self.histories, self.names.end, -1)
        self.history_stamps = grown(self.history_stamps, self.names.end, next_stamp())
        self._seen = grown(self._seen, self.names.end, NEVER)
        _roll(times, users, others, posts, self.histories, self.history_stamps, self._seen, next_stamp())
        edges = others != NOBODY
        self.graph.apply(ACTIONS[kinds[edges]], users[edges], others[edges])
        self._changed.add(rows[rows != NOBODY])
        if len(events) and len(self.posts) > self._collect_at:
            self._collect_posts(times[-1])

    def forget(self, user: str) -> None:
        self._retracted.update(self.posts.forget(strings([user])))
        if (rows := self.rows([user])) != NOBODY:
            self._erase_users(rows)

    def expire(self, idle_before: int, now: int) -> None:
        self._erase_users(np.flatnonzero((self._seen > NEVER) & (self._seen < idle_before)).astype(np.int32))
        self._collect_posts(now)

    def erase_retracted(self) -> None:
        """Take the texts of deleted posts and forgotten users out of all histories, in one pass over them."""
        if rows := list(self._retracted):
            erased = np.isin(self.histories, rows)
            readers = np.flatnonzero(erased.any(axis=1))
            self.histories[erased] = TEXTLESS
            self.history_stamps[readers] = next_stamp()
            self._changed.add(readers)
            self.posts.remove(np.array(rows))
            self._retracted.clear()

    def _collect_posts(self, now: int) -> None:
        self.erase_retracted()
        self.posts.collect(self.histories, now)
        self._collect_at = len(self.posts) + max(len(self.posts), len(self.names)) // 2

    def _erase_users(self, rows: Rows) -> None:
        self.names.remove(rows)
        self.histories[rows], self.history_stamps[rows], self._seen[rows] = -1, next_stamp(), NEVER
        self._changed.add(np.concatenate([rows, self.graph.isolate(rows)]))

    def _export(self, rows: Ints) -> Iterator[SavedUser | None]:
        index = rows.astype(np.int32)
        histories = self.histories[index]
        filled = histories >= 0
        packed, ends = histories[filled].astype("<i4").tobytes(), (4 * filled.sum(axis=1).cumsum()).tolist()
        columns = self._seen[index].tolist(), [0, *ends], ends, self.graph.export(index)
        for seen, start, end, edges in zip(*columns, strict=False):
            yield (seen, packed[start:end], edges) if seen > NEVER else None


@compiled
def _roll(
    times: Ints, users: Rows, others: Rows, posts: Rows, histories: Rows, stamps: Ints, seen: Ints, stamp: int
) -> None:
    for step, time in enumerate(times):
        for user in users[step], others[step]:
            if user != NOBODY:
                seen[user] = max(seen[user], time)
        if posts[step] >= 0:
            history, stamps[users[step]] = histories[users[step]], stamp
            for place in range(HISTORY_LENGTH - 1):
                history[place] = history[place + 1]
            history[-1] = posts[step]
