"""Follows each cascade through its windows to its horizon, and tells the predictor what happens."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import partial
from hashlib import sha256
from heapq import heappop, heappush

from msgspec.structs import replace

from streamproc.messages.events import Event, Growth, Kind
from streamproc.messages.packets import Mark
from streamproc.metrics import Metric
from streamproc.stages.stage import Context, Output, Topic
from streamproc.state.cascade import Cascade, OpenCascades, Post
from streamproc.state.inbox import Inbox
from streamproc.state.recent import Orphans, Retractions

FOR_OWNER = frozenset({Kind.HOT, Kind.JOB, Kind.DROPPED, Kind.RETRACTED})
LATE_POST_MS = 600_000  # how long after the grace a post still finds its reposts


class Cascades:
    """Every predictor partition hears all activity and all outcomes, but only its own cascades' jobs."""

    def __init__(self, context: Context) -> None:
        self._context, self._rules, store = context, context.rules, context.store
        self._inbox = Inbox(store, context.sources)
        self._open = OpenCascades(store)
        self._orphans = Orphans(store)
        self._unfollowed = Retractions(store, "unfollowed")
        self._deleted = Retractions(store, "deleted")
        self._forgotten = Retractions(store, "forgotten")
        self._erased = Retractions(store, "erased")  # by digest: a repeat must not erase a user who is back
        self._now = self._inbox.watermark  # every timer before this time has fired
        self._timers: list[tuple[int, str, int]] = []  # when, which cascade, at what age
        self._news: list[Event] = []
        for cascade in self._open:
            self._set_timer(cascade, self._rules.horizon_ms)
            self._watch(cascade)

    @property
    def watermark(self) -> int:
        return self._inbox.watermark

    def process(self, packets: Iterable[bytes]) -> list[Output]:
        handlers: dict[Kind, Callable[[Event], None]] = {
            Kind.POST: self._post,
            Kind.FOLLOW: self._follow,
            Kind.REPOST: self._share,
            Kind.UNREPOST: self._share,
            Kind.UNFOLLOW: self._unfollow,
            Kind.DELETE: self._delete,
            Kind.FORGET: self._forget,
            Kind.END: self._end,
        }
        timers, began, previous = self._timers, self.watermark, None
        for event in self._inbox.take(packets):
            if event.time < began:
                event.late = True
                self._context.counts[Metric.LATE_EVENTS] += event.kind is not Kind.END
            elif event.time > self._now:
                self._now = event.time
                if timers and timers[0][0] < event.time:
                    self._fire_timers()
            if event != previous:
                handlers[event.kind](event)
            previous = event
        self._now = self.watermark
        self._fire_timers()
        self._expire()
        return self._send()

    def _expire(self) -> None:
        rules, settled = self._rules, self._now - self._rules.grace_ms
        self._give_up_orphans(settled - min(LATE_POST_MS, rules.horizon_ms))
        for retractions in self._unfollowed, self._deleted, self._forgotten:
            retractions.expire(settled - rules.horizon_ms)
        self._erased.expire(settled - max(rules.horizon_ms, rules.user_ttl_ms))

    def _give_up_orphans(self, before: int) -> None:
        self._context.counts[Metric.ORPHAN_REPOSTS] += self._orphans.expire(before)

    def _post(self, event: Event) -> None:
        horizon_ms = self._rules.horizon_ms
        if event.time + horizon_ms < self._now:
            self._context.counts[Metric.EXPIRED_POSTS] += 1
            return
        if self._open.get(event.cascade) or event.time <= self._deleted.time(event.cascade) + horizon_ms:
            return
        cascade = self._open.open(event.cascade, Post(event.time, event.user, event.followers, event.text))
        self._set_timer(cascade, horizon_ms)
        if self._visible(event.user, event.time):
            self._news.append(event)
        else:
            cascade.post.text = ""
        for orphan in self._orphans.claim(event.cascade, event.time - self._rules.grace_ms):
            self._share(orphan)

    def _share(self, event: Event) -> None:
        cascade = self._open.get(event.cascade)
        if cascade is None or event.time < cascade.post.time - self._rules.grace_ms:
            self._orphans.hold(event)
            return
        post = cascade.post
        if event.user == post.author or not self._open.share(cascade, event):
            return
        time = max(event.time, post.time)
        since = post.time - self._rules.grace_ms
        if user := self._visible(event.user, since):
            parent = self._visible(event.other or post.author, since)
            self._news.append(Event(time, event.kind, cascade.id, user, parent, late=event.late))
        if cascade.size >= self._rules.hot_size and not post.hot:
            post.hot = True
            self._open.post_changed(cascade)
            self._report(Kind.HOT, cascade, time - post.time, time)
        if not cascade.watched:
            self._watch(cascade)

    def _follow(self, event: Event) -> None:
        retracted = event.time <= self._unfollowed.time(event.user, event.other)
        if not retracted and self._visible(event.user, event.time) and self._visible(event.other, event.time):
            self._news.append(event)

    def _unfollow(self, event: Event) -> None:
        if self._unfollowed.add(event.time, event.user, event.other):
            self._news.append(event)

    def _delete(self, event: Event) -> None:
        cascade = self._open.get(event.cascade)
        if cascade and cascade.post.time > event.time + self._rules.horizon_ms:
            return  # it is about an earlier post with this id
        if self._deleted.add(event.time, event.cascade):
            self._news += event, Event(event.time, Kind.RETRACTED, event.cascade)
        if cascade:
            self._open.close(cascade)
            self._news.append(Event(self._now, Kind.DROPPED, cascade.id))

    def _forget(self, event: Event) -> None:
        if not self._erased.add(event.time, sha256(event.user.encode()).hexdigest()[:32]):
            return
        self._forgotten.add(event.time, event.user)
        for cascade in self._open.by_author(event.user):
            if cascade.post.time <= event.time:
                cascade.post.text = ""
                self._open.post_changed(cascade)
        # Every partition hears it, and one passes it on. So must each that has since spoken of the user.
        if self._context.partition == 0 or event.late:
            self._news.append(replace(event, time=self._now))
        if self._context.partition == 0:
            self._news.append(Event(event.time, Kind.RETRACTED, user=event.user))

    def _end(self, event: Event) -> None:
        """A dump ends: close the windows that are still open. The horizons are not covered."""
        if event.late:
            return
        self._now = event.time + 1
        self._fire_timers()
        self._give_up_orphans(self._now)
        for cascade in self._open:
            if cascade.watched and not cascade.post.cut:
                for window_ms in self._windows_ahead(cascade):
                    self._job(cascade, window_ms, event.time)
            cascade.post.cut = True
            self._open.post_changed(cascade)

    def _watch(self, cascade: Cascade) -> None:
        """Most posts never need a window, so its timer is set only once the cascade is large enough."""
        cascade.watched = cascade.size >= self._rules.min_observed
        if cascade.watched and (windows_ms := self._windows_ahead(cascade)):
            self._set_timer(cascade, windows_ms[0])

    def _windows_ahead(self, cascade: Cascade) -> tuple[int, ...]:
        windows_ms = self._rules.windows_ms
        return windows_ms[bisect_left(windows_ms, self._now - cascade.post.time) :]

    def _set_timer(self, cascade: Cascade, age_ms: int) -> None:
        heappush(self._timers, (cascade.post.time + age_ms, cascade.id, age_ms))

    def _fire_timers(self) -> None:
        timers, windows_ms = self._timers, self._rules.windows_ms
        while timers and timers[0][0] < self._now:
            time, cascade_id, age_ms = heappop(timers)
            cascade = self._open.get(cascade_id)
            if cascade is None or cascade.post.time + age_ms != time:
                continue
            if age_ms == self._rules.horizon_ms:
                self._report(Kind.DROPPED if cascade.post.cut else Kind.OUTCOME, cascade, age_ms, time)
                self._open.close(cascade)
            elif not cascade.post.cut:
                self._job(cascade, age_ms, time)
                if age_ms != windows_ms[-1]:
                    self._set_timer(cascade, windows_ms[windows_ms.index(age_ms) + 1])

    def _job(self, cascade: Cascade, window_ms: int, time: int) -> None:
        if cascade.size >= self._rules.min_observed:
            self._report(Kind.JOB, cascade, window_ms, time)

    def _report(self, kind: Kind, cascade: Cascade, age_ms: int, time: int) -> None:
        if kind <= Kind.JOB and time <= self._inbox.clock.warm_until():
            return
        post = cascade.post
        shares = sorted([share for share in cascade.shares if share.counted])
        if kind is Kind.OUTCOME:  # a restart may have shortened the horizon
            shares = [share for share in shares if share.age_ms <= age_ms]
        if self._forgotten:
            visible = partial(self._visible, since=post.time - self._rules.grace_ms)
            shares = [replace(s, user=visible(s.user), parent=visible(s.parent)) for s in shares]
        author, text = self._visible(post.author, post.time), post.text if kind <= Kind.JOB else ""
        growth = Growth(age_ms, post.time, shares)
        self._news.append(Event(time, kind, cascade.id, author, "", post.followers, text, growth=growth))

    def _visible(self, user: str, since: int) -> str:
        """The user, unless they have been forgotten since that time."""
        return "" if self._forgotten and self._forgotten.time(user) >= since else user

    def _send(self) -> list[Output]:
        context, news, self._news = self._context, self._news, []
        batches = (
            [event for event in news if event.kind not in FOR_OWNER or context.owner(event.cascade) == target]
            for target in range(context.targets)
        )
        return context.send(Topic.JOBS, Mark(self.watermark), batches)
