"""The cascades that have not reached their horizon."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from streamproc.messages.events import Event, Kind, Share
from streamproc.state.store import Store

PAGE = 16
"""Shares are stored in pages, so that a repost costs the same in a cascade of any size."""


class Post(Struct, array_like=True, gc=False):
    time: int
    author: str
    followers: int
    text: str
    hot: bool = False  # has been reported as hot
    cut: bool = False  # a dump ended before its horizon


class Cascade(Struct, gc=False):
    id: str
    post: Post
    shares: list[Share] = []
    places: dict[str, int] = {}  # of each user's share
    size: int = 0
    watched: bool = False  # has a timer for its next window


class OpenCascades:
    def __init__(self, store: Store) -> None:
        self._by_id: dict[str, Cascade] = {}
        self._by_author: dict[str, set[str]] = defaultdict(set)
        self.get = self._by_id.get
        self._changed_posts: set[str] = store.track("posts", lambda ids: map(self._post, ids))
        self._changed_pages: set[tuple[str, int]] = store.track("shares", lambda keys: map(self._page, keys))
        for cascade_id, post in store.load("posts", str, Post):
            self.open(cascade_id, post)
        self._changed_posts.clear()
        for (cascade_id, _), page in sorted(store.load("shares", tuple[str, int], list[Share])):
            cascade = self._by_id[cascade_id]
            cascade.places.update(
                (share.user, place) for place, share in enumerate(page, len(cascade.shares))
            )
            cascade.shares += page
            cascade.size += sum(share.counted for share in page)

    def __iter__(self) -> Iterator[Cascade]:
        return iter(self._by_id.values())

    def by_author(self, user: str) -> list[Cascade]:
        return [self._by_id[cascade_id] for cascade_id in self._by_author.get(user, ())]

    def open(self, cascade_id: str, post: Post) -> Cascade:
        cascade = self._by_id[cascade_id] = Cascade(cascade_id, post)
        self._by_author[post.author].add(cascade_id)
        self._changed_posts.add(cascade_id)
        return cascade

    def post_changed(self, cascade: Cascade) -> None:
        self._changed_posts.add(cascade.id)

    def share(self, cascade: Cascade, event: Event) -> bool:
        """Apply a repost or an unrepost, of which each user's latest stands. True if the size grew."""
        counted = event.kind is Kind.REPOST
        age_ms = max(event.time - cascade.post.time, 0)
        share = Share(age_ms, event.user, event.other, event.followers, event.time, counted)
        place = cascade.places.setdefault(event.user, len(cascade.shares))
        if place == len(cascade.shares):
            cascade.shares.append(share)
            change = int(counted)
        else:
            before = cascade.shares[place]
            if (event.time, not counted) <= (before.changed, not before.counted):
                return False
            change = counted - before.counted
            cascade.shares[place] = share if change else replace(before, changed=event.time)
        cascade.size += change
        self._changed_pages.add((cascade.id, place // PAGE))
        return change > 0

    def close(self, cascade: Cascade) -> None:
        del self._by_id[cascade.id]
        others = self._by_author[cascade.post.author]
        others.remove(cascade.id)
        if not others:
            del self._by_author[cascade.post.author]
        self._changed_posts.add(cascade.id)
        for start in range(0, len(cascade.shares), PAGE):
            self._changed_pages.add((cascade.id, start // PAGE))

    def _post(self, cascade_id: str) -> Post | None:
        cascade = self.get(cascade_id)
        return cascade.post if cascade else None

    def _page(self, key: tuple[str, int]) -> list[Share] | None:
        cascade, start = self.get(key[0]), key[1] * PAGE
        return (cascade and cascade.shares[start : start + PAGE]) or None
