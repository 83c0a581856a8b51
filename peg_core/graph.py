"""The live graph of who follows whom. Influence flows from the followed to the follower."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from peg_core.arrays import Ints, Rows, compiled, offsets
from peg_core.ragged import SIZE, START, Ragged, reserve

FOLLOW, UNFOLLOW, LEARN = range(3)
MOST_FOLLOWS = 10_000
MOST_LEARNED = 8

# A follower's own list is oldest first, and each entry is (USER, TAG). From its lowest bit, the tag holds the
# edge's RANK among the learned ones (1 is the newest, 0 is not learned), whether it IS_FOLLOW, and its PLACE
# in the followed user's audience.
USER, TAG = range(2)
RANK, IS_FOLLOW, PLACE = 15, 16, 32


@dataclass
class Graph:
    """Both directions of the same edges."""

    sources: Ragged  # whom each user follows
    audiences: Ragged  # who follows each user

    def follower_counts(self, users: Rows) -> Ints:
        return self.audiences.sizes(users)


class FollowGraph(Graph):
    """Edges between user rows: follows, and edges learned from reposts. One that is both counts once.

    A change scans only followers' own lists, which are bounded, and never an audience, which is not.
    """

    def __init__(self) -> None:
        super().__init__(sources=Ragged(width=2), audiences=Ragged(width=1))

    def apply(self, actions: NDArray[np.int8], followers: Rows, followed: Rows) -> None:
        """Make these changes, in order. UNFOLLOW removes an edge of either kind."""
        if not len(actions) == len(followers) == len(followed):
            raise ValueError("each action needs one follower and one followed user")
        if not len(actions):
            return
        changes = np.stack([actions, followers, followed], axis=1, dtype=np.int32)
        if changes.min() < 0:
            raise ValueError("user rows can't be negative")
        own, big = self.sources, self.audiences
        for side in own, big:
            side.cover(int(changes.max()) + 1)
        done = 0
        while done < len(changes):
            own.make_room(int(changes[done, 1]))
            big.make_room(int(changes[done, 2]))
            done += _apply(changes[done:], own.heads, own.pool, own.used, big.heads, big.pool, big.used)

    def isolate(self, users: Rows) -> Rows:
        """Remove all these users' edges, and return the followers whose lists changed."""
        followers, sizes = self.audiences.neighbours(users)
        self.apply(np.full(len(followers), UNFOLLOW, np.int8), followers, users.repeat(sizes))
        return np.union1d(followers, self._clear(users))

    def export(self, followers: Rows) -> list[bytes]:
        """Each follower's list as little-endian int32: the follows, then the learned edges' rows inverted.

        Both parts are oldest first, so a list is the changes that rebuild it.
        """
        entries, sizes = self.sources.gather(followers)
        owners, users, tags = np.arange(len(followers)).repeat(sizes), entries[:, USER], entries[:, TAG]
        follows, learned = np.flatnonzero(tags & IS_FOLLOW), np.flatnonzero(tags & RANK)
        learned = learned[np.argsort(-(tags[learned] & RANK), kind="stable")]
        owners = owners[np.concatenate([follows, learned])]
        codes = np.concatenate([users[follows], ~users[learned]])[np.argsort(owners, kind="stable")]
        packed = codes.astype("<i4").tobytes()
        bounds = 4 * offsets(np.bincount(owners, minlength=len(followers)))
        return [packed[start:end] for start, end in itertools.pairwise(bounds.tolist())]

    def restore(self, followers: Rows, lists: Sequence[bytes]) -> None:
        """Replace these followers' lists with exported ones."""
        self._clear(followers)
        codes = np.frombuffer(b"".join(lists), "<i4")
        sizes = np.array([len(each) // 4 for each in lists], np.int64)
        actions = np.where(codes < 0, np.int8(LEARN), np.int8(FOLLOW))
        self.apply(actions, followers.repeat(sizes), np.maximum(codes, ~codes))

    def _clear(self, followers: Rows) -> Rows:
        """Empty these followers' lists, newest edge first, and return those that had any."""
        followed, sizes = self.sources.neighbours(followers)
        self.apply(np.full(len(followed), UNFOLLOW, np.int8), followers.repeat(sizes)[::-1], followed[::-1])
        return followers[sizes > 0]


@compiled
def _apply(
    changes: Rows, heads: Rows, own: Rows, used: Ints, big_heads: Rows, big: Rows, big_used: Ints
) -> int:
    """Make changes until a pool is full, and return how many were made."""
    for index in range(changes.shape[0]):
        action, follower, followed = changes[index, 0], changes[index, 1], changes[index, 2]
        if follower == followed:
            continue
        if action != UNFOLLOW and not (
            reserve(heads, own, used, np.int64(follower))  # type: ignore[arg-type]
            and reserve(big_heads, big, big_used, np.int64(followed))  # type: ignore[arg-type]
        ):
            return index
        start = heads[follower, START]
        at = _find(heads, own, follower, followed)
        kind = own[at, TAG] % PLACE if at >= 0 else 0
        if (action == FOLLOW and kind & IS_FOLLOW) or (action == LEARN and kind & RANK == 1):
            continue
        if at >= 0 and action != LEARN:
            _unlink(heads, own, big_heads, big, follower, at)
        if action == FOLLOW or (action == LEARN and at < 0):
            at, place = start + heads[follower, SIZE], big_heads[followed, SIZE]
            own[at, USER] = followed
            own[at, TAG] = place * PLACE + kind + IS_FOLLOW * (action == FOLLOW)
            big[big_heads[followed, START] + place, USER] = follower
            heads[follower, SIZE] += 1
            big_heads[followed, SIZE] += 1
        end = start + heads[follower, SIZE]
        if action == FOLLOW:
            dropped = _drop_oldest_follow(own, start, end)
        else:
            dropped = _rerank(own, start, end, kind & RANK, at if action == LEARN else -1)
        if dropped >= 0 and own[dropped, TAG] % PLACE == 0:
            _unlink(heads, own, big_heads, big, follower, dropped)
    return int(changes.shape[0])


@compiled
def _find(heads: Rows, own: Rows, follower: int, followed: int) -> int:
    start = heads[follower, START]
    for at in range(start + heads[follower, SIZE] - 1, start - 1, -1):
        if own[at, USER] == followed:
            return at
    return -1


@compiled
def _unlink(heads: Rows, own: Rows, big_heads: Rows, big: Rows, follower: int, at: int) -> None:
    """Remove an edge from both sides. The audience's last member takes its place there."""
    followed, place = own[at, USER], own[at, TAG] // PLACE
    big_heads[followed, SIZE] -= 1
    moved = big[big_heads[followed, START] + big_heads[followed, SIZE], USER]
    big[big_heads[followed, START] + place, USER] = moved
    entry = _find(heads, own, moved, followed)
    own[entry, TAG] = place * PLACE + own[entry, TAG] % PLACE
    heads[follower, SIZE] -= 1
    for entry in range(at, heads[follower, START] + heads[follower, SIZE]):
        own[entry, USER] = own[entry + 1, USER]
        own[entry, TAG] = own[entry + 1, TAG]


@compiled
def _drop_oldest_follow(own: Rows, start: int, end: int) -> int:
    """If the list has one follow too many, unmark the oldest and return where it is. Otherwise -1."""
    if end - start > MOST_FOLLOWS:
        follows = 0
        for at in range(end - 1, start - 1, -1):
            follows += own[at, TAG] & IS_FOLLOW != 0
            if follows > MOST_FOLLOWS:
                own[at, TAG] -= IS_FOLLOW
                return at
    return -1


@compiled
def _rerank(own: Rows, start: int, end: int, freed: int, newest: int) -> int:
    """Close the gap at rank `freed` (0: none), and put the entry `newest` (-1: none) first.

    Return the entry that this leaves with no rank, or -1.
    """
    dropped = -1
    for at in range(start, end):
        old = own[at, TAG] & RANK
        if at == newest:
            own[at, TAG] += 1 - old
        elif old:
            new = old + (newest >= 0) - (0 < freed < old)
            if new > MOST_LEARNED:
                new, dropped = 0, at
            own[at, TAG] += new - old
    return dropped
