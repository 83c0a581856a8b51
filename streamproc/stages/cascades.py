"""Follows each cascade through its windows to its horizon, and tells the predictor what happens."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from streamproc.messages.columns import EVENTS
from streamproc.messages.events import NEVER, Kind
from streamproc.messages.packets import Mark
from streamproc.metrics import Metric
from streamproc.stages import lifecycle, news
from streamproc.stages.stage import Context, Output, Topic
from streamproc.stages.users import Users
from streamproc.state.book import EVENT, Ledger
from streamproc.state.inbox import Inbox
from streamproc.state.log import START

LATE_POST_MS = 600_000  # how long after the grace a post still finds its reposts
COLLECTIONS_PER_HORIZON = 2


class Cascades:
    """Every predictor partition hears all activity and all outcomes, but only its own cascades' jobs."""

    def __init__(self, context: Context) -> None:
        self._context, self._rules = context, context.rules
        self._inbox = Inbox(context.store, context.sources, EVENTS)
        self._ledger = Ledger(context.store)
        self._users = Users(context, self._ledger.forgotten)
        lifecycle.resume(self._ledger.book(0), self._terms(), self.watermark)

    @property
    def watermark(self) -> int:
        return self._inbox.watermark

    def process(self, packets: Iterable[bytes]) -> list[Output]:
        began, counts = self.watermark, self._context.counts
        events = self._inbox.take(packets)
        if self.watermark == began and events.is_empty():
            return self._send(news.NOTHING)
        times, kinds = events["time"].to_numpy(), events["kind"].to_numpy()
        expired = (kinds == Kind.POST) & (times + self._rules.horizon_ms < began)
        counts[Metric.LATE_EVENTS] += int(((times < began) & (kinds != Kind.END)).sum())
        counts[Metric.EXPIRED_POSTS] += int(expired.sum())

        told, passed = self._users.process(events, began)
        told.append(self._live(events.filter(passed & ~expired), began))
        self._expire(began, int(times[(times >= began) & (kinds == Kind.END)].max(initial=NEVER)))
        return self._send(pl.concat(told))

    def _send(self, frame: pl.DataFrame) -> list[Output]:
        kinds = frame["kind"].to_numpy()
        for_all = (kinds < Kind.HOT) | (kinds == Kind.OUTCOME)
        return self._context.send(Topic.JOBS, Mark(self.watermark), frame, for_all, frame["cascade"])

    def _live(self, events: pl.DataFrame, began: int) -> pl.DataFrame:
        ledger, numbered = self._ledger, np.zeros(len(events), EVENT)
        for name in "time", "kind", "followers":
            numbered[name] = events[name].to_numpy()
        for name, names in ("cascade", ledger.cascades), ("user", ledger.users), ("other", ledger.users):
            numbered[name] = names.enter(events[name])
        numbered["late"] = numbered["time"] < began

        *told, closed = lifecycle.run(
            ledger.book(len(events)), self._terms(), numbered, began, self.watermark
        )
        ledger.texts.extend(events["text"].filter(numbered["taken"]).to_numpy())
        frame = news.of_cascades(ledger, *told)
        ledger.texts[closed] = ""
        ledger.erase_forgotten_texts(numbered)
        return frame

    def _expire(self, began: int, dump_end: int) -> None:
        ledger, rules, settled = self._ledger, self._rules, self.watermark - self._rules.grace_ms
        orphans_before = max(settled - min(LATE_POST_MS, rules.horizon_ms), dump_end + 1)
        self._context.counts[Metric.ORPHAN_REPOSTS] += lifecycle.trim(ledger.book(0), orphans_before)
        ledger.texts.ring.span[START] = ledger.posts.serials.start
        self._users.expire(settled)
        period_ms = rules.horizon_ms // COLLECTIONS_PER_HORIZON
        if self.watermark // period_ms > began // period_ms:
            ledger.collect_names()

    def _terms(self) -> lifecycle.Terms:
        rules = self._rules
        sizes = rules.hot_size, rules.min_observed
        windows_ms, warm_until = np.array(rules.windows_ms), self._inbox.clock.warm_until()
        return lifecycle.Terms(windows_ms, rules.horizon_ms, rules.grace_ms, *sizes, warm_until)
