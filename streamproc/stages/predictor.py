"""Keeps the users' histories, graph and track records, and gathers jobs into batches for the model."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from msgspec import Struct

from peg_core.arrays import offsets
from streamproc.messages.columns import ACTIVITY, NEWS, decode, encode
from streamproc.messages.events import NEVER, Kind
from streamproc.stages.reports import Desk, Report, Reports
from streamproc.stages.stage import Context, Output
from streamproc.state.inbox import Inbox
from streamproc.state.network import Network
from streamproc.state.records import TrackRecords

SNAPSHOT_MS = 3_600_000
SNAPSHOT_EVENTS = 16_384
MOST_WAITING = 100_000  # late events included
EXPIRIES_PER_TTL = 16


class Snapshot(Struct):
    taken: int = NEVER
    waiting: int = 0
    punctual: int = 0  # of those waiting: a late repeat must not move a boundary


class Predictor:
    """Activity waits, and takes effect at each full hour or after `SNAPSHOT_EVENTS` events.

    The jobs in between share one network and one batch. Both boundaries follow from the ordered events
    alone, so no forecast depends on how its input was batched.
    """

    def __init__(self, context: Context, desk: Desk) -> None:
        store, self._desk = context.store, desk
        self._ttl_ms = context.rules.user_ttl_ms
        self._expiry_ms = max(self._ttl_ms // EXPIRIES_PER_TTL, 1)
        self._inbox = Inbox(store, context.sources, NEWS)
        self._network = Network(store, context.rules.horizon_ms)
        self._records = TrackRecords(store)
        self._snapshot = store.value("snapshot", Snapshot())
        self._waiting = [decode(part) for _, part in sorted(store.load("waiting", int, bytes))]
        self._changed: set[int] = store.track("waiting", lambda parts: map(self._export, parts))

    @property
    def watermark(self) -> int:
        return self._inbox.watermark

    def process(self, packets: Iterable[bytes]) -> list[Output]:
        news = self._inbox.take(packets)
        outputs = self._hear(news) if len(news) else []
        if self.watermark >= self._next_boundary():
            self._advance(self.watermark)
        self._network.erase_retracted()
        return outputs

    def _hear(self, news: pl.DataFrame) -> list[Output]:
        """Take the news in runs, each of which ends where a snapshot is due or a user is forgotten."""
        snapshot, outputs = self._snapshot, []
        times, kinds = news["time"].to_numpy(), news["kind"].to_numpy()
        active, reporting = kinds < Kind.FORGET, kinds > Kind.FORGET
        activity, reports = news[list(ACTIVITY)].filter(active), Reports(news.filter(reporting))
        acted, punctual, reported = map(offsets, (active, active & ~news["late"].to_numpy(), reporting))
        forgets, start = [len(news), *np.flatnonzero(kinds == Kind.FORGET)[::-1].tolist()], 0
        while start < len(news):
            due = min(
                times.searchsorted(self._next_boundary()),
                punctual.searchsorted(punctual[start] + SNAPSHOT_EVENTS - snapshot.punctual),
                acted.searchsorted(acted[start] + MOST_WAITING - snapshot.waiting),
            )
            stop = max(min(int(due), forgets[-1]), start)
            self._wait(activity[acted[start] : acted[stop]], int(punctual[stop] - punctual[start]))
            if reported[stop] > reported[start]:
                outputs += self._hand_over(
                    reports.take(slice(reported[start], reported[stop]), self._records)
                )
            start = stop
            if due <= stop < len(news):
                self._advance(max(int(times[stop]), snapshot.taken))
            elif stop < len(news):
                self._forget(news["user"][forgets.pop()])
                start += 1
        return outputs

    def _wait(self, activity: pl.DataFrame, punctual: int) -> None:
        if len(activity):
            self._changed.add(len(self._waiting))
            self._waiting.append(activity)
            self._snapshot.waiting += len(activity)
            self._snapshot.punctual += punctual

    def _hand_over(self, reports: list[Report]) -> list[Output]:
        if any(report.kind <= Kind.JOB for report in reports):
            self._network.erase_retracted()
        return self._desk.handle(reports, self._network)

    def _forget(self, user: str) -> None:
        self._advance(self._snapshot.taken)
        self._network.forget(user)
        self._records.forget(user)

    def _advance(self, now: int) -> None:
        if self._waiting:
            self._network.apply(pl.concat(self._waiting))
            self._changed.update(range(len(self._waiting)))
            self._waiting.clear()
        if now // self._expiry_ms > self._snapshot.taken // self._expiry_ms:
            idle_before = now - now % self._expiry_ms - self._ttl_ms
            self._network.expire(idle_before, now)
            self._records.expire(idle_before)
        self._snapshot.taken, self._snapshot.waiting, self._snapshot.punctual = now, 0, 0

    def _next_boundary(self) -> int:
        return min((self._snapshot.taken // step + 1) * step for step in (SNAPSHOT_MS, self._expiry_ms))

    def _export(self, part: int) -> bytes | None:
        return encode(self._waiting[part]) if part < len(self._waiting) else None
