"""Sends each file to the reader of its format."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from streamproc.errors import Mistake
from streamproc.formats import deephawkes, jetstream, seismic, sequences, twitter
from streamproc.formats.detection import detect
from streamproc.formats.reading import Reading
from streamproc.formats.request import Format
from streamproc.formats.source import Source
from streamproc.formats.tables import delimited, jsonl, parquet

Reader = Callable[[list[Source], Reading], Iterator[pl.DataFrame]]
"""Yields checked events, in any order."""


def _each(read: Callable[[Source, Reading], Iterator[pl.DataFrame]]) -> Reader:
    return lambda sources, reading: (frame for source in sources for frame in read(source, reading))


READERS: dict[Format, Reader] = {
    Format.CSV: _each(delimited.read),
    Format.TSV: _each(delimited.read),
    Format.JSONL: _each(jsonl.read),
    Format.PARQUET: _each(parquet.read),
    Format.DEEPHAWKES: _each(deephawkes.read),
    Format.SEQUENCES: sequences.read,
    Format.SEISMIC: seismic.read,
    Format.TWITTER: twitter.read,
    Format.JETSTREAM: jetstream.read,
    Format.EDGES: _each(sequences.read_edges),
}


def find_sources(reading: Reading) -> dict[Format, list[Source]]:
    """A folder stands for the files in it."""
    found = defaultdict(list)
    for path in dict.fromkeys(file for given in reading.request.paths for file in _files(given)):
        source = Source(path)
        found[detect(source, reading)].append(source)
    return {name: found[name] for name in Format if name in found}


def read_sources(sources: dict[Format, list[Source]], reading: Reading) -> Iterator[pl.DataFrame]:
    for name, files in sources.items():
        for frame in READERS[name](files, reading):
            if len(frame):
                if name is not Format.EDGES:
                    reading.start_ms = min(reading.start_ms, frame.select(pl.min("time")).item())
                yield frame
        for source in files:
            source.refuse_if_mostly_broken()


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.iterdir() if file.is_file() and file.name[0] not in "._"):
        return files
    raise Mistake(f"{path} is a folder with no files in it")
