"""What is known of the users: their rolling histories, and the graph between them."""

from collections.abc import Iterable, Iterator
from itertools import repeat

import numba
import numpy as np

from peg_core.graph import FOLLOW, LEARN, UNFOLLOW, FollowGraph
from streamproc.arrays import Ints, Rows
from streamproc.messages.events import NEVER, Event, Kind
from streamproc.state.posts import TEXTLESS, Posts
from streamproc.state.rows import RowPool, grown, next_stamp
from streamproc.state.store import Store

HISTORY_LENGTH = 24
ACTIONS = {Kind.FOLLOW: FOLLOW, Kind.UNFOLLOW: UNFOLLOW, Kind.REPOST: LEARN}
POST, REPOST, DELETE = Kind.POST, Kind.REPOST, Kind.DELETE

SavedUser = tuple[str, int, bytes, bytes]
"""The name, the time last seen, the history and the edges."""


class Network:
    """`histories[user]` holds rows of `posts`, oldest first, padded on the left with -1."""

    def __init__(self, store: Store, horizon_ms: int) -> None:
        saved = dict(store.load("users", int, tuple[str, int, bytes, bytes]))
        self._changed: set[int] = store.track("users", self._export)
        self._pool = RowPool(saved)
        self._row_of: dict[str, int] = {}
        self._collect_at = 0
        self._retracted: set[int] = set()
        self.posts = Posts(store, horizon_ms)
        self.graph = FollowGraph()
        self.names = [""] * self._pool.end
        self.histories: Rows = np.full((self._pool.end, HISTORY_LENGTH), -1, dtype=np.int32)
        self.history_stamps: Ints = np.full(self._pool.end, next_stamp(), dtype=np.int64)
        self._seen: Ints = np.full(self._pool.end, NEVER, dtype=np.int64)
        for row, (name, seen, history, _) in saved.items():
            self.names[row], self._row_of[name], self._seen[row] = name, row, seen
            self.histories[row, HISTORY_LENGTH - len(history) // 4 :] = np.frombuffer(history, dtype="<i4")
        if saved:
            self.graph.restore(np.array(list(saved), dtype=np.int32), [user[3] for user in saved.values()])

    def rows(self, users: Iterable[str]) -> Rows:
        """Each user's row, or -1 for a stranger."""
        return np.fromiter(map(self._row_of.get, users, repeat(-1)), dtype=np.int32)

    def apply(self, events: list[Event]) -> None:
        """Take in posts, reposts, follows, unfollows and deletes, in order."""
        known, join = self._row_of.get, self._join
        steps: list[int] = []
        for event in events:
            kind, other, post = event.kind, -1, -1
            if kind is REPOST:
                post = self.posts.row(event)
            elif kind is POST:
                post = self.posts.add(event)
            elif kind is DELETE:
                self._retracted.update(self.posts.by_cascade(event.cascade))
                continue
            elif kind is Kind.UNFOLLOW and min(known(event.user, -1), known(event.other, -1)) < 0:
                continue
            if (user := known(event.user, -1)) < 0:
                user = join(event.user)
            if event.other and (other := known(event.other, -1)) < 0:
                other = join(event.other)
            steps += event.time, user, post, other, ACTIONS.get(kind, 0)
        self._take(np.array(steps, dtype=np.int64).reshape(-1, 5))
        if events and len(self.posts) > self._collect_at:
            self._collect_posts(events[-1].time)

    def forget(self, user: str) -> None:
        self._retracted.update(self.posts.by_author(user))
        if user in self._row_of:
            self._erase_users(self.rows([user]))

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
            self._changed.update(readers.tolist())
            self.posts.remove(rows)
            self._retracted.clear()

    def _join(self, user: str) -> int:
        row = self._row_of[user] = self._pool.take()
        self.names[row : row + 1] = [user]
        return row

    def _take(self, steps: Ints) -> None:
        self.histories = grown(self.histories, self._pool.end, -1)
        self.history_stamps = grown(self.history_stamps, self._pool.end, next_stamp())
        self._seen = grown(self._seen, self._pool.end, NEVER)
        _roll(steps, self.histories, self.history_stamps, self._seen, next_stamp())
        _, followers, _, followed, actions = steps[steps[:, 3] >= 0].T
        self.graph.apply(actions.astype(np.int8), followers.astype(np.int32), followed.astype(np.int32))
        self._changed.update(steps[:, 1].tolist(), followed.tolist())

    def _collect_posts(self, now: int) -> None:
        self.erase_retracted()
        self.posts.collect(self.histories, now)
        self._collect_at = len(self.posts) + max(len(self.posts), len(self._pool)) // 2

    def _erase_users(self, rows: Rows) -> None:
        for row in rows.tolist():
            del self._row_of[self.names[row]]
            self.names[row] = ""
        self.histories[rows], self.history_stamps[rows], self._seen[rows] = -1, next_stamp(), NEVER
        self._changed.update(rows.tolist(), self.graph.isolate(rows).tolist())
        self._pool.give_back(rows.tolist())

    def _export(self, rows: list[int]) -> Iterator[SavedUser | None]:
        index = np.array(rows, dtype=np.int32)
        histories = self.histories[index]
        filled = histories >= 0
        packed, ends = histories[filled].astype("<i4").tobytes(), (4 * filled.sum(axis=1).cumsum()).tolist()
        columns = rows, self._seen[index].tolist(), [0, *ends], ends, self.graph.export(index)
        for row, seen, start, end, edges in zip(*columns, strict=False):
            yield (self.names[row], seen, packed[start:end], edges) if self.names[row] else None


@numba.njit(cache=True)
def _roll(steps: Ints, histories: Rows, stamps: Ints, seen: Ints, stamp: int) -> None:
    for step in range(len(steps)):
        time, user, post, other = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
        seen[user] = max(seen[user], time)
        if other >= 0:
            seen[other] = max(seen[other], time)
        if post >= 0:
            for place in range(HISTORY_LENGTH - 1):
                histories[user, place] = histories[user, place + 1]
            histories[user, -1] = post
            stamps[user] = stamp
