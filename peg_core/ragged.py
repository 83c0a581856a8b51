"""A growable list for each user, all in one array."""

import numpy as np

from peg_core.arrays import Ints, Rows, compiled, offsets

START, SIZE, ROOM = range(3)


class Ragged:
    """A list that outgrows its room moves to the pool's free end. A full pool is repacked into a new one.

    Both leave spare room in proportion to what they copy, so an append takes constant time on average.
    """

    def __init__(self, width: int) -> None:
        self.heads: Rows = np.zeros((0, 3), np.int32)  # [users, (START, SIZE, ROOM)]
        self.pool: Rows = np.empty((0, width), np.int32)  # [entries, width]
        self.used: Ints = np.zeros(1, np.int64)  # where the free end begins

    @classmethod
    def of(cls, neighbours: Rows, sizes: Ints | Rows) -> "Ragged":
        """Lists that lie end to end already."""
        lists = cls(width=1)
        lists.heads = np.stack([offsets(sizes)[:-1], sizes, sizes], axis=1).astype(np.int32)
        lists.pool, lists.used[0] = neighbours.reshape(-1, 1), len(neighbours)
        return lists

    def cover(self, users: int) -> None:
        """Make sure that there are lists for this many users."""
        if users > len(self.heads):
            heads = np.zeros((users * 3 // 2, 3), np.int32)
            heads[: len(self.heads)] = self.heads
            self.heads = heads

    def sizes(self, users: Rows) -> Ints:
        """The length of each user's list, which is 0 for any row that has none."""
        known = (users >= 0) & (users < len(self.heads))
        sizes = np.zeros(len(users), np.int64)
        sizes[known] = self.heads[users[known], SIZE]
        return sizes

    def gather(self, users: Rows, width: int | None = None) -> tuple[Rows, Ints]:
        """These users' lists end to end [entries, width], and their lengths [users]."""
        sizes = self.sizes(users)
        starts = offsets(sizes)
        entries = np.empty((starts[-1], width or self.pool.shape[1]), np.int32)
        _copy(self.heads, self.pool, np.ascontiguousarray(users, np.int32), sizes, entries, starts)
        return entries, sizes

    def neighbours(self, users: Rows) -> tuple[Rows, Ints]:
        """As `gather`, for the first column alone."""
        entries, sizes = self.gather(users, width=1)
        return entries[:, 0], sizes

    def make_room(self, user: int) -> None:
        """Make sure that this user's list can take one more entry."""
        while not reserve(self.heads, self.pool, self.used, user):
            self._repack()

    def _repack(self) -> None:
        users = np.arange(len(self.heads), dtype=np.int32)
        sizes = self.heads[:, SIZE].astype(np.int64)
        rooms = sizes + sizes // 4
        starts = offsets(rooms)
        spare = max(starts[-1] // 3, 2 * sizes.max(), len(users), 1024)
        pool = np.empty((starts[-1] + spare, self.pool.shape[1]), np.int32)
        _copy(self.heads, self.pool, users, sizes, pool, starts)
        self.pool, self.used[0] = pool, starts[-1]
        self.heads[:, START], self.heads[:, ROOM] = starts[:-1], rooms


@compiled
def reserve(heads: Rows, pool: Rows, used: Ints, user: int) -> bool:
    """Give the user's list room for one more entry, or say that the pool is too full."""
    start, size = heads[user, START], heads[user, SIZE]
    if size < heads[user, ROOM]:
        return True
    room = size + size // 2 + 1
    if used[0] + room > pool.shape[0]:
        return False
    for entry in range(size):
        for column in range(pool.shape[1]):
            pool[used[0] + entry, column] = pool[start + entry, column]
    heads[user, START] = used[0]
    heads[user, ROOM] = room
    used[0] += room
    return True


@compiled
def _copy(heads: Rows, pool: Rows, users: Rows, sizes: Ints, out: Rows, starts: Ints) -> None:
    for index in range(users.size):
        if sizes[index]:
            source, target = heads[users[index], START], starts[index]
            for column in range(out.shape[1]):
                for entry in range(sizes[index]):
                    out[target + entry, column] = pool[source + entry, column]
