"""Merges the packets of several sources into one stream in event-time order."""

from collections.abc import Iterable
from heapq import heapify, heappop, heappush

import msgspec
import polars as pl

from streamproc.messages.columns import decode, in_order
from streamproc.messages.events import NEVER
from streamproc.messages.packets import Packet, unpack
from streamproc.state.clock import Clock
from streamproc.state.store import Store

BATCH_EVENTS = 150_000


class Position(msgspec.Struct):
    watermark: int = NEVER
    parcels: int = 0


class Inbox:
    """Holds events until the clock passes them. A late event is released at once.

    A parcel, the events of one source's batch, stays encoded until its first event is due, so a source
    that runs far ahead of the others costs little memory. It stays stored until its last is released.
    """

    def __init__(self, store: Store, sources: int, schema: pl.Schema) -> None:
        self.clock = Clock(store, sources)
        self._position = store.value("inbox", Position())
        self._pieces, self._changed_pieces = store.table("pieces", tuple[int, int], bytes)
        self._parcels, self._changed_parcels = store.table("parcels", int, tuple[int, int, bytes])
        self._sealed = [(first, number) for number, (first, *_) in self._parcels.items()]
        heapify(self._sealed)
        self._opened: list[tuple[int, int]] = []
        self._held = self._nothing = schema.to_frame()
        self._release()  # these were handled before the restart

    @property
    def watermark(self) -> int:
        """Every event before this time has been released."""
        return self._position.watermark

    def take(self, records: Iterable[bytes]) -> pl.DataFrame:
        for record in records:
            self._receive(unpack(record))
        self._position.watermark = self._affordable(self.clock.advance(self.watermark))
        return self._release()

    def _receive(self, packet: Packet) -> None:
        earlier = sorted(key for key in self._pieces if key[0] == packet.source)
        if packet.more:
            self._pieces[packet.source, len(earlier)] = packet.payload
            self._changed_pieces.add((packet.source, len(earlier)))
            return
        payload = b"".join([*map(self._pieces.pop, earlier), packet.payload])
        self._changed_pieces.update(earlier)
        self.clock.note(packet.source, packet.mark)
        if payload:
            number = self._position.parcels = self._position.parcels + 1
            self._parcels[number] = packet.first, packet.events, payload
            self._changed_parcels.add(number)
            heappush(self._sealed, (packet.first, number))

    def _affordable(self, watermark: int) -> int:
        """When the clock leaps over a backlog, follow it over several batches."""
        size = 0
        for first, number in sorted(parcel for parcel in self._sealed if parcel[0] < watermark):
            if size > BATCH_EVENTS and first > self.watermark:
                return first
            size += self._parcels[number][1]
        return watermark

    def _release(self) -> pl.DataFrame:
        frames = [self._held]
        while self._sealed and self._sealed[0][0] < self.watermark:
            _, number = heappop(self._sealed)
            frames.append(decode(self._parcels[number][2]))
            heappush(self._opened, (int(frames[-1]["time"].to_numpy().max()), number))
        while self._opened and self._opened[0][0] < self.watermark:
            _, number = heappop(self._opened)
            del self._parcels[number]
            self._changed_parcels.add(number)
        events = pl.concat(frames, rechunk=True) if len(frames) > 1 else self._held
        due = events["time"].to_numpy() < self.watermark
        if not due.any():
            self._held = events
            return self._nothing
        self._held = events.filter(~due)
        return in_order(events.filter(due))
