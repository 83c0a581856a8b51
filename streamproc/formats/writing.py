"""Writes frames of public events, in the format that the file's name asks for."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from streamproc.errors import Mistake
from streamproc.files import staged_file
from streamproc.formats.tables.cells import FORMULA, RISKY_ID, guard


def check_name(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise Mistake(f"{path} must end in one of {', '.join(WRITERS)}")


def write_frames(frames: Iterable[pl.DataFrame], path: Path) -> None:
    check_name(path)
    with staged_file(path) as stage:
        WRITERS[path.suffix.lower()](iter(frames), stage)


def _parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    first = next(frames)
    table = register_io_source(lambda *_: chain([first], frames), schema=first.schema)
    with path.open("wb") as file:
        table.sink_parquet(file, compression_level=1)


def _jsonl(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for frame in frames:
            frame.write_ndjson(file)


def _csv(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            texts = (name for name, dtype in frame.schema.items() if dtype == pl.String and name != "type")
            safe = frame.with_columns(guard(name, FORMULA if name == "text" else RISKY_ID) for name in texts)
            safe.write_csv(file, include_header=number == 0, float_scientific=False)


WRITERS: dict[str, Callable[[Iterator[pl.DataFrame], Path], None]] = {
    ".parquet": _parquet,
    ".jsonl": _jsonl,
    ".csv": _csv,
}
