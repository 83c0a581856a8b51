"""Reads and writes event files in Parquet, JSON Lines and CSV."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from streamproc.errors import Mistake
from streamproc.files import staged_file
from streamproc.messages.events import Event
from streamproc.messages.results import DeadLetter
from streamproc.messages.wire import BadEvent, parse

BATCH = 20_000
WRITERS = {".parquet": "write_parquet", ".jsonl": "write_ndjson", ".csv": "write_csv"}


@dataclass(frozen=True)
class Dump:
    """The valid events of a file in order, and the lines that were rejected."""

    _events: list[Event]
    rejected: list[DeadLetter]

    def __len__(self) -> int:
        return len(self._events)

    @property
    def start(self) -> int:
        return self._events[0].time

    @property
    def end(self) -> int:
        return self._events[-1].time

    def batches(self) -> Iterator[list[Event]]:
        return (self._events[start : start + BATCH] for start in range(0, len(self), BATCH))


def read_dump(path: Path) -> Dump:
    events, rejected, now_ms = [], [], int(time.time() * 1000)
    for line, raw in _lines(path):
        try:
            events.append(parse(raw, now_ms))
        except BadEvent as error:
            rejected.append(DeadLetter.of(raw, str(error), file=str(path), line=line))
    if not events:
        raise Mistake(f"{path} holds no events" + (f": {rejected[0].reason}" if rejected else ""))
    return Dump(sorted(events), rejected)


def write_dump(events: pl.DataFrame, path: Path) -> None:
    if path.suffix not in WRITERS:
        raise Mistake(f"{path} must end in one of {', '.join(WRITERS)}")
    with staged_file(path) as stage:
        getattr(events, WRITERS[path.suffix])(stage)


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    if path.suffix == ".parquet":
        return enumerate(pl.read_parquet(path).write_ndjson().encode().splitlines(), 1)
    if path.suffix == ".csv":
        table = pl.read_csv(path, infer_schema=False, schema_overrides={"followers": pl.Float64})
        return enumerate(table.write_ndjson().encode().splitlines(), 2)
    return enumerate(path.read_bytes().splitlines(), 1)
