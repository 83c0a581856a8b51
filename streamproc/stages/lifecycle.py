"""The life of a cascade, event by event: its post, its shares, its windows and its end. Numba compiles it."""

from heapq import heappop, heappush
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from peg_core.arrays import allocating, compiled, subroutine
from streamproc.arrays import Ints
from streamproc.messages.events import Kind
from streamproc.state.book import CLOSED, DELETED, NONE, OPEN, Book, Timer, file_share, find_share
from streamproc.state.log import END, START, append, at, edit
from streamproc.state.names import NOBODY

Event = Any  # a record of the type `book.EVENT`
T = TypeVar("T")


class Terms(NamedTuple):
    windows_ms: Ints
    horizon_ms: int
    grace_ms: int
    hot_size: int
    min_observed: int
    warm_until: int


class Told(NamedTuple):
    """What the predictor is to hear, and the posts that closed."""

    news: list[tuple[int, int, int, int, int, int, int]]  # time, kind, post, user, other, late, age
    sharers: list[tuple[int, int, int, int, int]]  # which news, age, user, parent, followers: newest first
    closed: list[int]


@compiled
def run(book: Book, terms: Terms, events: NDArray[Any], now: int, until: int) -> tuple[Ints, Ints, Ints]:
    """Bring the book from one time to another. Returns the three tables of `Told`."""
    told = Told([(0, 0, 0, 0, 0, 0, 0)], [(0, 0, 0, 0, 0)], [0])  # each first row only gives the type
    for event in events:
        now = max(now, event.time + (event.kind == Kind.END))
        _fire_timers(book, terms, told, now)
        if event.kind == Kind.REPOST or event.kind == Kind.UNREPOST:
            _share(book, terms, told, event, now)
        elif event.kind == Kind.POST:
            _post(book, terms, told, event, now)
        elif event.kind == Kind.DELETE:
            _delete(book, terms, told, event, now)
        elif event.kind == Kind.FORGET:
            book.forgotten[event.user] = max(book.forgotten[event.user], event.time)
        elif event.kind == Kind.END and not event.late:
            _end(book, terms, told, event.time)
    _fire_timers(book, terms, told, until)
    return np.array(told.news)[1:], np.array(told.sharers)[1:], np.array(told.closed)[1:]


@compiled
def resume(book: Book, terms: Terms, now: int) -> None:
    """Set the timers of a restored book."""
    for serial in range(book.posts.span[START], book.posts.span[END]):
        if at(book.posts, serial).state != CLOSED:
            _set_timer(book, serial, terms.horizon_ms)
            _watch(book, terms, serial, now)


@compiled
def trim(book: Book, orphans_before: int) -> int:
    """Drop the oldest rows that are done with. Returns how many reposts never found their post."""
    posts, shares, orphans, lost = book.posts.span, book.shares.span, book.orphans.span, 0
    while posts[START] < posts[END] and at(book.posts, posts[START]).state == CLOSED:
        posts[START] += 1
    while shares[START] < shares[END]:
        serial = at(book.shares, shares[START]).post
        if serial >= posts[START] and at(book.posts, serial).state == OPEN:
            break
        shares[START] += 1
    while orphans[START] < orphans[END] and at(book.orphans, orphans[START]).time < orphans_before:
        orphan = at(book.orphans, orphans[START])
        lost += orphan.kind == Kind.REPOST and not orphan.taken
        orphans[START] += 1
    return lost


@subroutine
def _post(book: Book, terms: Terms, told: Told, event: Event, now: int) -> None:
    if event.time + terms.horizon_ms < now or book.current[event.cascade] != NONE:
        return
    serial = _enter(book, terms, event, event.time, OPEN)
    if _visible(book, event.user, event.time) != NOBODY:
        _add(told.news, (event.time, Kind.POST.value, serial, event.user, NOBODY, event.late, 0))
    if book.waiting[event.cascade] >= book.orphans.span[START]:
        _claim_orphans(book, terms, told, event, now)


@allocating
def _claim_orphans(book: Book, terms: Terms, told: Told, event: Event, now: int) -> None:
    claimed, orphan = [NONE], book.waiting[event.cascade]
    while orphan >= book.orphans.span[START]:
        held = at(book.orphans, orphan)
        if held.time >= event.time - terms.grace_ms and not held.taken:
            claimed.append(orphan)
        orphan = held.previous
    while len(claimed) > 1:
        held = edit(book.orphans, claimed.pop())
        held.taken, held.late = True, False
        _share(book, terms, told, held, now)


@subroutine
def _share(book: Book, terms: Terms, told: Told, event: Event, now: int) -> None:
    serial = book.current[event.cascade]
    post = at(book.posts, serial)
    since = post.time - terms.grace_ms
    if serial == NONE or post.state != OPEN or event.time < since:
        event.previous, orphan = book.waiting[event.cascade], append(book.orphans)
        book.orphans.rows[orphan % len(book.orphans.rows)], book.waiting[event.cascade] = event, orphan
        return
    if event.user == post.author or not _count(book, serial, event):
        return
    time, user = max(event.time, post.time), _visible(book, event.user, since)
    if user != NOBODY:
        parent = _visible(book, post.author if event.other == NOBODY else event.other, since)
        _add(told.news, (time, Kind.REPOST.value, serial, user, parent, event.late, 0))
    if post.size >= terms.hot_size and not post.hot:
        edit(book.posts, serial).hot = True
        _report(book, terms, told, Kind.HOT.value, serial, time - post.time, time)
    if post.size >= terms.min_observed and not post.watched:
        _watch(book, terms, serial, now)


@subroutine
def _count(book: Book, serial: int, event: Event) -> bool:
    """Apply a repost or an unrepost, of which each user's latest stands. True if the size grew."""
    post, counted = at(book.posts, serial), event.kind == Kind.REPOST
    place = find_share(book, serial, event.user)
    if place != NONE:
        before = edit(book.shares, place)
        if event.time > before.changed or (event.time == before.changed and not counted):
            before.changed = event.time
            if before.counted and not counted:
                before.counted, post.size = False, post.size - 1
        elif counted:
            return False
        if before.counted or not counted:
            return False
    place = append(book.shares)
    share = at(book.shares, place)
    share.post, share.previous, share.age_ms = serial, post.last, max(event.time - post.time, 0)
    share.user, share.parent, share.followers = event.user, event.other, event.followers
    share.changed, share.counted = event.time, counted
    file_share(book.shares, book.buckets, place)
    post.last, post.size = place, post.size + counted
    return bool(counted)


@subroutine
def _delete(book: Book, terms: Terms, told: Told, event: Event, now: int) -> None:
    time, serial = event.time, book.current[event.cascade]
    if serial != NONE:
        post = at(book.posts, serial)
        if post.time > time + terms.horizon_ms or (post.state == DELETED and post.time >= time):
            return  # it is about an earlier post with this id, or it is a repeat
        if post.state == OPEN:
            _add(told.news, (now, Kind.DROPPED.value, serial, NOBODY, NOBODY, 0, 0))
        time = max(time, post.time)
        _close(book, told, serial)
    serial = _enter(book, terms, event, time, DELETED)
    _add(told.news, (time, Kind.DELETE.value, serial, NOBODY, NOBODY, event.late, 0))
    _add(told.news, (event.time, Kind.RETRACTED.value, serial, NOBODY, NOBODY, 0, 0))


@subroutine
def _end(book: Book, terms: Terms, told: Told, time: int) -> None:
    """A dump ends: close the windows that are still open. The horizons are not covered."""
    for orphan in range(book.orphans.span[START], book.orphans.span[END]):
        book.waiting[at(book.orphans, orphan).cascade] = NONE
    for serial in range(book.posts.span[START], book.posts.span[END]):
        post = at(book.posts, serial)
        if post.state == OPEN and not post.cut:
            edit(book.posts, serial).cut = True
            for window_ms in terms.windows_ms:
                if post.time + window_ms > time and post.size >= terms.min_observed:
                    _report(book, terms, told, Kind.JOB.value, serial, window_ms, time)


@subroutine
def _fire_timers(book: Book, terms: Terms, told: Told, now: int) -> None:
    while _due(book.timers, now):
        time, serial, age_ms = _pop(book.timers)
        post = at(book.posts, serial)
        if serial < book.posts.span[START] or post.state == CLOSED:
            continue
        if age_ms == terms.horizon_ms:
            if post.state == OPEN and post.cut:
                _add(told.news, (time, Kind.DROPPED.value, serial, NOBODY, NOBODY, 0, 0))
            elif post.state == OPEN:
                _report(book, terms, told, Kind.OUTCOME.value, serial, age_ms, time)
            _close(book, told, serial)
        elif not post.cut:
            post.watched = False
            if post.size >= terms.min_observed:
                _report(book, terms, told, Kind.JOB.value, serial, age_ms, time)
                _watch(book, terms, serial, time + 1)


@subroutine
def _watch(book: Book, terms: Terms, serial: int, now: int) -> None:
    """Most posts never need a window, so the next one's timer is set only if the cascade is large enough."""
    post = at(book.posts, serial)
    post.watched = post.size >= terms.min_observed
    for window_ms in terms.windows_ms:
        if post.watched and post.time + window_ms >= now:
            _set_timer(book, serial, window_ms)
            return


@subroutine
def _report(book: Book, terms: Terms, told: Told, kind: int, serial: int, age_ms: int, time: int) -> None:
    if kind != Kind.OUTCOME and time <= terms.warm_until:
        return
    post = at(book.posts, serial)
    author, since, place = _visible(book, post.author, post.time), post.time - terms.grace_ms, post.last
    news = _add(told.news, (time, kind, serial, author, NOBODY, 0, age_ms))
    while place != NONE:
        share = at(book.shares, place)
        if share.counted and share.age_ms <= terms.horizon_ms:  # a restart may have shortened it
            user, parent = _visible(book, share.user, since), _visible(book, share.parent, since)
            _add(told.sharers, (news, share.age_ms, user, parent, share.followers))
        place = share.previous
    _add(told.sharers, (news, 0, author, NOBODY, post.followers))


@subroutine
def _enter(book: Book, terms: Terms, event: Event, time: int, state: int) -> int:
    serial = book.current[event.cascade] = append(book.posts)
    post = at(book.posts, serial)
    post.time, post.cascade, post.author, post.followers = time, event.cascade, event.user, event.followers
    post.last, post.size, post.state = NONE, 0, state
    post.hot = post.cut = post.watched = False
    event.taken = True
    _set_timer(book, serial, terms.horizon_ms)
    return serial


@subroutine
def _close(book: Book, told: Told, serial: int) -> None:
    post = edit(book.posts, serial)
    post.state, book.current[post.cascade] = CLOSED, NONE
    _add(told.closed, serial)


@subroutine
def _set_timer(book: Book, serial: int, age_ms: int) -> None:
    _push(book.timers, (at(book.posts, serial).time + age_ms, serial, age_ms))


@subroutine
def _visible(book: Book, user: int, since: int) -> int:
    """The user, unless they have been forgotten since that time."""
    return NOBODY if book.forgotten[user] >= since else user


@allocating
def _add(rows: list[T], row: T) -> int:
    """Returns its place, not counting the first row."""
    rows.append(row)
    return len(rows) - 2


@allocating
def _due(timers: list[Timer], now: int) -> bool:
    return len(timers) > 0 and timers[0][0] < now


@allocating
def _push(timers: list[Timer], timer: Timer) -> None:
    heappush(timers, timer)


@allocating
def _pop(timers: list[Timer]) -> Timer:
    return heappop(timers)
