"""Saves the input topic as a dump."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from streamproc.errors import Mistake
from streamproc.formats.frames import to_public
from streamproc.formats.sorting import SortedEvents
from streamproc.formats.writing import write_frames
from streamproc.kafka.following import Subscription
from streamproc.kafka.steps import now_ms
from streamproc.messages.columns import of_events
from streamproc.messages.events import Event
from streamproc.messages.signals import HEADER
from streamproc.messages.wire import BadEvent, parse
from streamproc.settings import Settings
from streamproc.stages.intake import received_at
from streamproc.stages.stage import Record, Topic

BATCH = 50_000


class Recorded(NamedTuple):
    events: int
    rejected: int


def record(settings: Settings, out: Path) -> Recorded:
    """The valid events that the topic holds now, in order."""
    rejected = 0

    def valid(records: Iterable[Record]) -> Iterator[Event]:
        nonlocal rejected
        for each in records:
            try:
                if HEADER not in each.headers:
                    yield parse(each.value, received_at(each, now_ms()))
            except BadEvent:
                rejected += 1

    with Subscription(settings, Topic.EVENTS) as subscription:
        arriving = valid(subscription.records(follow=False))
        events = SortedEvents(map(of_events, iter(lambda: list(islice(arriving, BATCH)), [])))
    if not events:
        raise Mistake(f"the topic {settings.prefix}{Topic.EVENTS} holds no valid event")
    write_frames(map(to_public, events), out)
    return Recorded(len(events), rejected)
