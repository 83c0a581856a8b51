"""Events as Polars frames: the form in which dumps hold them, and in which the stages pass them on."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Literal

import polars as pl

from streamproc.messages.events import Event, Kind

EVENTS = pl.Schema(
    {
        "time": pl.Int64(),
        "kind": pl.Int8(),
        "cascade": pl.String(),
        "user": pl.String(),
        "other": pl.String(),
        "followers": pl.Int64(),
        "text": pl.String(),
    }
)
"""The fields of `Event`, so that sorting by all of them gives its order."""

SHARER = pl.Struct({"age_ms": pl.Int64, "user": pl.String, "parent": pl.Int32, "followers": pl.Int64})
"""A parent is a place among the same sharers, or -1."""

ACTIVITY = pl.Schema({name: dtype for name, dtype in EVENTS.items() if name != "followers"})
NEWS = pl.Schema(
    dict(ACTIVITY)
    | {"late": pl.Boolean(), "posted": pl.Int64(), "age_ms": pl.Int64(), "sharers": pl.List(SHARER)}
)
"""What the predictor is told. Only HOT, JOB and OUTCOME have sharers: the author, then reposters by age."""

Compression = Literal["uncompressed", "zstd"]
KIND_OF_VALUE = {kind.value: kind for kind in Kind}


def to_events(frame: pl.DataFrame) -> list[Event]:
    times, kinds, *rest = (column.to_list() for column in frame)
    return list(map(Event, times, map(KIND_OF_VALUE.__getitem__, kinds), *rest))


def of_events(events: Sequence[Event]) -> pl.DataFrame:
    return pl.DataFrame({name: list(map(attrgetter(name), events)) for name in EVENTS}, EVENTS)


def strings(texts: list[str]) -> pl.Series:
    return pl.Series(texts, dtype=pl.String)


def in_order(frame: pl.DataFrame) -> pl.DataFrame:
    """The order in which events take effect, which never depends on their arrival."""
    return frame.sort([name for name in frame.columns if name != "sharers"])


def encode(frame: pl.DataFrame, compression: Compression = "uncompressed") -> bytes:
    """An Arrow IPC stream. Its oldest layout copies each string, so no text of another row rides along."""
    stream = frame.write_ipc_stream(None, compression=compression, compat_level=pl.CompatLevel.oldest())
    return stream.getvalue()


def decode(payload: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(payload)
