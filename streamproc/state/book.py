"""The posts and reposts of the last horizon, as numbers in arrays."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numba import typed, types
from numpy.typing import NDArray

from peg_core.arrays import compiled, grown, subroutine
from streamproc.arrays import Ints
from streamproc.messages.columns import strings
from streamproc.messages.events import NEVER, Kind
from streamproc.state.log import END, START, Log, Ring, at
from streamproc.state.names import Names
from streamproc.state.retractions import Retractions
from streamproc.state.store import Store

NONE = -1
OPEN, DELETED, CLOSED = range(3)
"""A delete is a post in the state DELETED: it keeps its id from being posted again, for a horizon."""

POST = np.dtype(
    [
        ("time", "<i8"),
        ("followers", "<i8"),
        ("last", "<i8"),  # its newest share. Like the size, it is worked out again on restoring
        ("size", "<i8"),
        ("cascade", "<i4"),
        ("author", "<i4"),
        ("state", "i1"),
        ("hot", "?"),  # it has been reported as hot
        ("cut", "?"),  # a dump ended before its horizon
        ("watched", "?"),  # it has a timer for its next window
    ]
)
SHARE = np.dtype(
    [
        ("post", "<i8"),
        ("previous", "<i8"),  # share of the same post
        ("collision", "<i8"),  # the previous share in its bucket. It is worked out again on restoring
        ("age_ms", "<i8"),
        ("followers", "<i8"),
        ("changed", "<i8"),  # the time of the user's latest repost or unrepost
        ("user", "<i4"),
        ("parent", "<i4"),
        ("counted", "?"),
    ]
)
EVENT = np.dtype(
    [
        ("time", "<i8"),
        ("followers", "<i8"),
        ("previous", "<i8"),  # orphan of the same cascade
        ("cascade", "<i4"),
        ("user", "<i4"),
        ("other", "<i4"),
        ("kind", "i1"),
        ("late", "?"),
        ("taken", "?"),  # a post or delete got a row, or an orphan found its post
    ]
)
Timer = tuple[int, int, int]  # time, post, age
TIMER = types.UniTuple(types.int64, 3)
SCATTER = 0x9E3779B1


class Book(NamedTuple):
    """The state as compiled code sees it."""

    posts: Ring
    shares: Ring
    orphans: Ring  # reposts and unreposts whose post may yet come
    current: Ints  # [cascades], the post that isn't CLOSED, or NONE
    waiting: Ints  # [cascades], the newest orphan
    forgotten: Ints  # [users], when
    buckets: Ints  # the newest share, by a hash of its post and user
    timers: list[Timer]  # a heap


class Ledger:
    """Stores the book, and the ids and texts that its numbers stand for."""

    def __init__(self, store: Store) -> None:
        self.cascades, self.users = Names(store, "cascades"), Names(store, "users")
        self.posts, self.texts = Log(store, "posts", POST), Log(store, "texts", object)
        self.shares, self.orphans = Log(store, "shares", SHARE), Log(store, "orphans", EVENT)
        self.forgotten = Retractions(store, "forgotten")
        self._current = self._waiting = self._forgotten = self._buckets = np.zeros(0, np.int64)
        self._timers = _no_timers()
        forgotten = self.users.enter(self._forgotten_ids())
        book = self.book(0)
        book.forgotten[forgotten] = list(self.forgotten.all.values())
        _index(book)

    def book(self, events: int) -> Book:
        """With room for all that this many events can add."""
        self.posts.make_room(events)
        self.shares.make_room(events + len(self.orphans.serials))
        self.orphans.make_room(events)
        self._current = grown(self._current, self.cascades.end, NONE)
        self._waiting = grown(self._waiting, self.cascades.end, NONE)
        self._forgotten = grown(self._forgotten, self.users.end + 1, NEVER)  # and one for NOBODY
        if len(self._buckets) < len(self.shares.ring.rows):
            self._buckets = _buckets(self.shares.ring)
        rings = self.posts.ring, self.shares.ring, self.orphans.ring
        return Book(*rings, self._current, self._waiting, self._forgotten, self._buckets, self._timers)

    def erase_forgotten_texts(self, events: NDArray[Any]) -> None:
        """After these events: among all posts if there was a forget, and otherwise among the new ones."""
        start, end = self.posts.ring.span
        serials = np.arange(
            start if (events["kind"] == Kind.FORGET).any() else end - events["taken"].sum(), end
        )
        posts = self.posts[serials]
        serials = serials[(posts["state"] == OPEN) & (self._forgotten[posts["author"]] >= posts["time"])]
        self.texts[serials[self.texts[serials] != ""]] = ""

    def collect_names(self) -> None:
        """Drop the ids that only closed cascades have."""
        posts, shares, orphans = (log.all()[1] for log in (self.posts, self.shares, self.orphans))
        shares = shares[shares["post"] >= self.posts.serials.start]
        posts, shares = posts[posts["state"] != CLOSED], shares[self.posts[shares["post"]]["state"] == OPEN]
        self.cascades.remove(self.cascades.all_but(posts["cascade"], orphans["cascade"]))
        forgotten = self.users.find(self._forgotten_ids())
        gone = self.users.all_but(
            posts["author"], shares["user"], shares["parent"], orphans["user"], orphans["other"], forgotten
        )
        self.users.remove(gone)
        self._forgotten[gone] = NEVER

    def _forgotten_ids(self) -> pl.Series:
        return strings([user for (user,) in self.forgotten.all])


@subroutine
def find_share(book: Book, post: int, user: int) -> int:
    """A user's newest share of a post, or NONE. A bucket's chain ends where the log was trimmed."""
    serial = int(book.buckets[_hash(post, user) & (len(book.buckets) - 1)])
    while serial >= book.shares.span[START]:
        share = at(book.shares, serial)
        if share.post == post and share.user == user:
            return serial
        serial = share.collision
    return NONE


@subroutine
def file_share(shares: Ring, buckets: Ints, serial: int) -> None:
    share = at(shares, serial)
    bucket = _hash(share.post, share.user) & (len(buckets) - 1)
    share.collision, buckets[bucket] = buckets[bucket], serial


@subroutine
def _hash(post: int, user: int) -> int:
    return post * SCATTER + user


@compiled
def _buckets(shares: Ring) -> Ints:
    buckets = np.full(len(shares.rows), NONE)
    for serial in range(shares.span[START], shares.span[END]):
        file_share(shares, buckets, serial)
    return buckets


@compiled
def _no_timers() -> list[Timer]:
    timers: list[Timer] = typed.List.empty_list(TIMER)
    return timers


@compiled
def _index(book: Book) -> None:
    """Work out all that is not stored, but for the timers."""
    for serial in range(book.posts.span[START], book.posts.span[END]):
        post = at(book.posts, serial)
        post.last, post.size = NONE, 0
        if post.state != CLOSED:
            book.current[post.cascade] = serial
    for serial in range(book.shares.span[START], book.shares.span[END]):
        share = at(book.shares, serial)
        post = at(book.posts, share.post)
        if share.post >= book.posts.span[START] and post.state == OPEN:
            post.last, post.size = serial, post.size + share.counted
    for serial in range(book.orphans.span[START], book.orphans.span[END]):
        book.waiting[at(book.orphans, serial).cascade] = serial
