"""Checks each message, and routes its event to the partition that owns the cascade."""

from collections.abc import Sequence

import msgspec
import polars as pl

from streamproc.messages.columns import of_events
from streamproc.messages.events import NEVER, Event, Kind
from streamproc.messages.packets import Mark
from streamproc.messages.results import DeadLetter
from streamproc.messages.signals import HEADER, HOLD_MS, Signal
from streamproc.messages.wire import MAX_AHEAD_MS, BadEvent, parse
from streamproc.metrics import Metric
from streamproc.stages.stage import Context, Output, Record, Topic
from streamproc.state.clock import QUIET_AFTER_MS

LOG_APPEND_TIME = 1


class Progress(msgspec.Struct):
    watermark: int = NEVER
    arrived_ms: int = 0
    held_until_ms: int = 0
    warm_until: int = NEVER


class Intake:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._progress = context.store.value("intake", Progress())

    @property
    def watermark(self) -> int:
        return self._progress.watermark

    def process(self, records: Sequence[Record], now_ms: int, drained_ms: int = 0) -> list[Output]:
        """`drained_ms` is a wall time at which the partition held nothing beyond these records, or 0."""
        events: list[Event] = []
        rejected: list[Output] = []
        newest = NEVER
        for record in records:
            received_ms = received_at(record, now_ms)
            try:
                if record.headers and HEADER in record.headers:
                    events += self.signal(_parse_signal(record.value, received_ms), received_ms)
                    continue
                event = parse(record.value, received_ms)
            except BadEvent as error:
                rejected.append(self._dead_letter(record, str(error)))
                continue
            events.append(event)
            if event.time > newest:
                newest = min(event.time, received_ms)
            self._progress.arrived_ms = received_ms
        return self.route(of_events(events), newest, drained_ms) + rejected

    def signal(self, signal: Signal, received_ms: int) -> list[Event]:
        """Take a publisher's word. Returns the event that ends its dump, if it does."""
        progress, ends = self._progress, signal.signal == "end"
        time = min(signal.time_ms, received_ms)
        progress.watermark = max(
            progress.watermark, time + 1 if ends else time - self._context.rules.grace_ms
        )
        progress.arrived_ms = received_ms
        progress.held_until_ms = received_ms + HOLD_MS if signal.signal == "hold" else 0
        if signal.warm_until_ms is not None:
            progress.warm_until = max(progress.warm_until, min(signal.warm_until_ms, received_ms))
        return [Event(signal.time_ms, Kind.END)] if ends else []

    def route(self, events: pl.DataFrame, newest: int, drained_ms: int = 0) -> list[Output]:
        """Pass on checked events, which bring this partition's clock to `newest`."""
        context, progress = self._context, self._progress
        kinds, cascades = events["kind"].to_numpy(), events["cascade"]
        context.counts[Metric.EVENTS] += int((kinds != Kind.END).sum())
        progress.watermark = max(progress.watermark, newest - context.rules.grace_ms)
        quiet = drained_ms >= max(progress.arrived_ms + QUIET_AFTER_MS, progress.held_until_ms)
        mark = Mark(progress.watermark, progress.arrived_ms, drained_ms if quiet else 0, progress.warm_until)
        keys = cascades.zip_with(cascades != "", events["user"])
        return context.send(Topic.ROUTED, mark, events, (kinds == Kind.FORGET) | (kinds == Kind.END), keys)

    def _dead_letter(self, record: Record, reason: str) -> Output:
        self._context.counts[Metric.REJECTED] += 1
        letter = DeadLetter.of(
            record.value or b"",
            reason,
            topic=record.topic,
            partition=self._context.partition,
            offset=record.offset,
        )
        return Output(Topic.DEAD_LETTERS, msgspec.json.encode(letter))


def received_at(record: Record, now_ms: int) -> int:
    return record.timestamp if record.timestamp_type == LOG_APPEND_TIME else now_ms


def _parse_signal(raw: bytes | None, received_ms: int) -> Signal:
    try:
        signal = msgspec.json.decode(raw or b"", type=Signal)
    except (ValueError, RecursionError) as error:
        raise BadEvent(f"the publisher's signal is broken: {error}") from None
    if not NEVER < signal.time_ms <= received_ms + MAX_AHEAD_MS:
        raise BadEvent("the publisher's signal has an impossible `time_ms`")
    return signal
