"""What the dashboard remembers. Topics are read at their own pace, so messages may come in any order."""

from collections.abc import Iterable
from heapq import nlargest
from itertools import islice
from math import inf
from operator import attrgetter
from threading import Lock

import msgspec
from msgspec.structs import replace

from streamproc.messages.results import Alert, Estimate, Forecast, Outcome, Retraction

News = Forecast | Outcome | Retraction
NEWEST_KEPT = 10_000
ALERTED_KEPT = SETTLED_KEPT = 2000
RETRACTIONS_KEPT = 100_000
TEXT_KEPT = 1000
BATCH = 5000


class Post(msgspec.Struct, frozen=True):
    id: str
    posted: float
    author: str = ""
    text: str = ""
    forecasts: tuple[Estimate, ...] = ()
    alert: Alert | None = None
    outcome: Outcome | None = None

    @property
    def growth(self) -> list[Estimate]:
        """Each known size, oldest first."""
        observed = [self.alert] if self.alert and self.alert.trigger == "observed" else []
        return sorted([*self.forecasts, *observed], key=attrgetter("window_s"))

    @property
    def latest(self) -> Estimate:
        return self.growth[-1]

    @property
    def size(self) -> int:
        return self.outcome.final_size if self.outcome else self.latest.observed_size

    @property
    def expected_size(self) -> float:
        """A post that turned hot unforeseen has only its size to go by. A supercritical one has no end."""
        latest = self.latest
        if latest.predicted_size is not None:
            return latest.predicted_size
        return latest.observed_size if latest is self.alert else inf


class Board:
    """One thread may fill it while others read it."""

    def __init__(self) -> None:
        self._posts: dict[str, Post] = {}
        self._retracted: dict[tuple[str, str], float] = {}
        self._lock = Lock()

    def posts(self) -> list[Post]:
        with self._lock:
            return list(self._posts.values())

    def take(self, news: Iterable[News]) -> None:
        news = iter(news)
        while batch := list(islice(news, BATCH)):
            with self._lock:
                for message in batch:
                    self._add(message)
                self._erase()
                self._trim()

    def _add(self, message: News) -> None:
        if isinstance(message, Retraction):
            self._retract(message.type, message.cascade_id or message.user_id or "", message.time)
            return
        estimates = message.forecasts if isinstance(message, Outcome) else [message]
        if not estimates:
            return
        posted = round(estimates[0].time - estimates[0].window_s, 3)
        post = self._posts.get(message.cascade_id)
        if post is None or post.posted < posted:  # an id may be used again after its horizon
            post = Post(message.cascade_id, posted)
        if post.posted == posted:
            self._posts[post.id] = _merged(post, message)

    def _retract(self, kind: str, name: str, time: float) -> None:
        self._retracted[kind, name] = max(time, self._retracted.pop((kind, name), time))

    def _erase(self) -> None:
        for post in list(self._posts.values()) if self._retracted else ():
            if self._gone("forget", post.author, post):
                self._retract("delete", post.id, post.posted)  # its later forecasts name no author
            if self._gone("delete", post.id, post):
                del self._posts[post.id]
            elif alert := post.alert:
                key, likely = (
                    [user for user in users if not self._gone("forget", user, post)]
                    for users in (alert.key_reposters, alert.likely_next)
                )
                self._posts[post.id] = replace(
                    post, alert=replace(alert, key_reposters=key, likely_next=likely)
                )

    def _gone(self, kind: str, name: str, post: Post) -> bool:
        return post.posted <= self._retracted.get((kind, name), -inf)

    def _trim(self) -> None:
        for key in list(islice(self._retracted, max(len(self._retracted) - RETRACTIONS_KEPT, 0))):
            del self._retracted[key]
        if len(self._posts) > NEWEST_KEPT + ALERTED_KEPT + SETTLED_KEPT:
            posts = self._posts.values()
            kept = (
                *newest(NEWEST_KEPT, posts),
                *newest(ALERTED_KEPT, (post for post in posts if post.alert)),
                *newest(SETTLED_KEPT, (post for post in posts if post.outcome)),
            )
            self._posts = {post.id: post for post in kept}


def newest(count: int, posts: Iterable[Post]) -> list[Post]:
    return nlargest(count, posts, key=attrgetter("posted", "id"))


def _merged(post: Post, message: Forecast | Outcome) -> Post:
    if isinstance(message, Outcome):
        return replace(post, forecasts=tuple(message.forecasts), outcome=message)
    post = replace(post, author=message.user_id or post.author, text=(message.text or post.text)[:TEXT_KEPT])
    if isinstance(message, Alert):
        post = replace(post, alert=replace(message, text=None))
        if message.trigger == "observed":
            return post
    by_window = {forecast.window_s: forecast for forecast in post.forecasts}
    by_window[message.window_s] = msgspec.convert(message, Estimate, from_attributes=True)
    return replace(post, forecasts=tuple(by_window[window] for window in sorted(by_window)))
