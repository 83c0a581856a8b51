"""Batches of events between two stages, each with news of how far its source has come."""

from collections.abc import Iterator

import msgspec
import polars as pl

from streamproc.errors import Mistake
from streamproc.messages.columns import Compression, encode
from streamproc.messages.events import NEVER

FORMAT_VERSION = 1
PIECE_BYTES = 256 * 1024


class Mark(msgspec.Struct, array_like=True, frozen=True):
    """How far one source has come."""

    watermark: int = NEVER  # it has sent every event before this time, late ones aside
    arrived_ms: int = 0  # when Kafka received its newest record
    quiet_ms: int = 0  # if it has fallen silent, the wall time up to which that is certain
    warm_until: int = NEVER  # no forecast or alert is due up to this time


class Packet(msgspec.Struct, array_like=True, frozen=True):
    source: int
    mark: Mark
    first: int  # the earliest time in the payload
    events: int  # in the whole payload
    payload: bytes  # a piece of an encoded frame of events
    more: bool  # whether more pieces follow


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Packet).decode


def pack(source: int, mark: Mark, events: pl.DataFrame, compression: Compression) -> Iterator[bytes]:
    """At least one record, and as many as keep each far below Kafka's limit."""
    payload, first = b"", NEVER
    if len(events):
        payload, first = encode(events, compression), int(events["time"].to_numpy().min())
    for start in range(0, len(payload) or 1, PIECE_BYTES):
        end = start + PIECE_BYTES
        yield bytes([FORMAT_VERSION]) + _encode(
            Packet(source, mark, first, len(events), payload[start:end], end < len(payload))
        )


def unpack(record: bytes) -> Packet:
    if record[:1] != bytes([FORMAT_VERSION]):
        raise Mistake(f"the record is not a streamproc packet of format {FORMAT_VERSION}")
    return _decode(memoryview(record)[1:])
