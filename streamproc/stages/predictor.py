"""Keeps the users' histories, graph and track records, and gathers jobs into batches for the model."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct

from streamproc.messages.events import NEVER, UNKNOWN, Event, Growth, Kind
from streamproc.models.interface import Observation
from streamproc.stages.stage import Context, Output
from streamproc.state.inbox import Inbox
from streamproc.state.network import Network
from streamproc.state.records import TrackRecords

SNAPSHOT_MS = 3_600_000
SNAPSHOT_EVENTS = 16_384
MOST_WAITING = 100_000  # late events included
EXPIRIES_PER_TTL = 16
PAGE = 256


class Report(NamedTuple):
    """A HOT, JOB, OUTCOME, DROPPED or RETRACTED event. The first two come with an observation."""

    event: Event
    observation: Observation | None = None


class Desk(Protocol):
    """Where reports go: to the alerts when serving, to a trainer when learning."""

    def handle(self, reports: list[Report], network: Network) -> list[Output]: ...


class Snapshot(Struct):
    taken: int = NEVER
    events_since: int = 0


class Predictor:
    """Activity waits, and takes effect at each full hour or after `SNAPSHOT_EVENTS` events.

    The jobs in between share one network and one batch. Both boundaries follow from the ordered events
    alone, so no forecast depends on how its input was batched.
    """

    def __init__(self, context: Context, desk: Desk) -> None:
        store, self._desk = context.store, desk
        self._ttl_ms = context.rules.user_ttl_ms
        self._expiry_ms = max(self._ttl_ms // EXPIRIES_PER_TTL, 1)
        self._inbox = Inbox(store, context.sources)
        self._network = Network(store, context.rules.horizon_ms)
        self._records = TrackRecords(store)
        self._snapshot = store.value("snapshot", Snapshot())
        self._waiting = [
            event for _, page in sorted(store.load("waiting", int, list[Event])) for event in page
        ]
        self._changed_pages: set[int] = store.track("waiting", lambda pages: map(self._page, pages))
        self._reports: list[Report] = []
        self._outputs: list[Output] = []

    @property
    def watermark(self) -> int:
        return self._inbox.watermark

    def process(self, packets: Iterable[bytes]) -> list[Output]:
        snapshot, waiting, boundary = self._snapshot, self._waiting, self._next_boundary()
        self._changed_pages.add(len(waiting) // PAGE)
        for event in self._inbox.take(packets):
            if (
                event.time >= boundary
                or snapshot.events_since >= SNAPSHOT_EVENTS
                or len(waiting) >= MOST_WAITING
            ):
                self._advance(max(event.time, snapshot.taken))
                boundary = self._next_boundary()
            if event.kind < Kind.FORGET:
                if len(waiting) % PAGE == 0:
                    self._changed_pages.add(len(waiting) // PAGE)
                waiting.append(event)
                snapshot.events_since += not event.late  # a late repeat must not move a boundary
            elif event.kind is Kind.FORGET:
                self._advance(snapshot.taken)
                self._network.forget(event.user)
                self._records.forget(event.user)
            else:
                self._report(event)
        if self.watermark >= boundary:
            self._advance(self.watermark)
        self._hand_over()
        self._network.erase_retracted()
        outputs, self._outputs = self._outputs, []
        return outputs

    def _report(self, event: Event) -> None:
        if event.growth and event.kind <= Kind.JOB:
            self._reports.append(Report(event, self._observe(event, event.growth)))
            return
        if event.growth and event.kind is Kind.OUTCOME:
            self._records.add(event.user, event.growth)
        self._reports.append(Report(event))

    def _observe(self, event: Event, growth: Growth) -> Observation:
        shares = growth.shares
        users = [event.user, *[share.user for share in shares]]
        places = dict(zip(users, range(len(users)), strict=True)) | {"": UNKNOWN}
        followers = np.array([event.followers, *[share.followers for share in shares]], dtype=np.float64)
        followers[followers == UNKNOWN] = np.nan
        return Observation(
            cascade_id=event.cascade,
            text=event.text,
            posted_s=growth.posted / 1000,
            window_s=growth.age_ms / 1000,
            users=users,
            ages_s=np.array([0, *[share.age_ms for share in shares]]) / 1000,
            followers=followers,
            parents=np.array([UNKNOWN, *[places.get(share.parent, UNKNOWN) for share in shares]]),
            records=self._records.of(users),
        )

    def _hand_over(self) -> None:
        if any(report.observation for report in self._reports):
            self._network.erase_retracted()
        if self._reports:
            self._outputs += self._desk.handle(self._reports, self._network)
            self._reports = []

    def _advance(self, now: int) -> None:
        self._hand_over()
        if self._waiting:
            self._network.apply(self._waiting)
            self._changed_pages.update(range(len(self._waiting) // PAGE + 1))
            self._waiting.clear()
        if now // self._expiry_ms > self._snapshot.taken // self._expiry_ms:
            idle_before = now - now % self._expiry_ms - self._ttl_ms
            self._network.expire(idle_before, now)
            self._records.expire(idle_before)
        self._snapshot.taken, self._snapshot.events_since = now, 0

    def _next_boundary(self) -> int:
        return min((self._snapshot.taken // step + 1) * step for step in (SNAPSHOT_MS, self._expiry_ms))

    def _page(self, page: int) -> list[Event] | None:
        return self._waiting[page * PAGE : (page + 1) * PAGE] or None
