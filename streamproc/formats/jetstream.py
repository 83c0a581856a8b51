"""Recordings of Bluesky's Jetstream."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress

import polars as pl

from streamproc.bluesky.frames import Translator, decode, time_s
from streamproc.formats.checking import checked
from streamproc.formats.frames import of_structs
from streamproc.formats.jsonlines import UNREADABLE, decode_lines
from streamproc.formats.reading import Reading
from streamproc.formats.source import Source


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    """The oldest file first, so that a delete finds what it deletes."""
    translator = Translator({})
    translate = translator.translate
    for source in sorted(sources, key=_began_s):
        for block in source.blocks():
            lines, messages = decode_lines(block, lambda line: translate(decode(line)))
            numbers = pl.Series(list(compress(lines, messages)), dtype=pl.Int64)
            rows = of_structs(list(filter(None, messages))).with_columns(line=numbers)
            yield checked(rows, block.reject, reading.now_ms)
    reading.note_skipped(Counter(translator.skipped))


def _began_s(source: Source) -> float:
    for line in source.head().lines:
        with suppress(*UNREADABLE):
            if began_s := time_s(decode(line)):
                return began_s
    return 0
