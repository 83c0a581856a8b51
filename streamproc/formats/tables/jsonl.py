"""JSON Lines. With our own names, a line is held to all that a message in Kafka is."""

from collections.abc import Iterator
from typing import Any

import msgspec
import polars as pl

from streamproc.errors import Mistake
from streamproc.formats.frames import FIELDS, of_structs
from streamproc.formats.jsonlines import decode_lines, explain, objects
from streamproc.formats.reading import Reading
from streamproc.formats.source import Source
from streamproc.formats.tables.columns import are_ours, chosen, map_columns
from streamproc.formats.tables.rows import Rows
from streamproc.messages import wire

SAMPLED_LINES = 1000  # of each block
NEEDED = {"type", "time", "cascade_id", "user_id"}
TYPES: dict[str, Any] = {field.name: field.type for field in msgspec.structs.fields(wire.Message)}
TYPES |= {"original_id": wire.Id, "partial": Any, "date": Any}


def read(source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
    keys = _keys(source, reading)
    if set(keys) >= NEEDED and not chosen(reading):
        if others := [key for key in keys if key not in (*FIELDS, "partial")]:
            reading.note(f"{source}: as in Kafka, these keys are not read: {', '.join(others):.300}")
        keys = [key for key in keys if key not in others]
    columns = map_columns(keys, source, reading)
    native = are_ours(columns)
    if "type" in columns:
        columns = {field: field for field in (*FIELDS, "partial") if field not in columns.values()} | columns
    row = msgspec.defstruct(
        "Row", [(field, TYPES[field] | None, None) for field in columns], rename=columns, gc=False
    )
    decode = msgspec.json.Decoder(row, strict=native).decode
    rows = Rows(columns, source, reading, typed=True, native=native)

    def decode_bulky(line: bytes) -> object:
        if len(line) > wire.MAX_MESSAGE_BYTES or _brackets(line) > wire.MAX_NESTING:
            wire.parse(line, reading.now_ms)
        return decode(line)

    def explain_as_kafka(error: Exception, line: bytes) -> str:
        try:
            wire.parse(line, reading.now_ms)
        except wire.BadEvent as bad:
            return str(bad)
        return explain(error, line)

    for block in source.blocks():
        careful = native and (
            _brackets(block.data) > len(block.lines) or max(map(len, block.lines)) > wire.MAX_MESSAGE_BYTES
        )
        numbers, structs = decode_lines(
            block, decode_bulky if careful else decode, explain_as_kafka if native else explain
        )
        messages = of_structs(structs, list(columns)).with_columns(line=pl.Series(numbers, dtype=pl.Int64))
        yield rows.events(messages, block.reject)


def _brackets(data: bytes) -> int:
    return sum(data.count(bracket) for bracket in b"{[" if bracket in data)


def _keys(source: Source, reading: Reading) -> list[str]:
    """Those of the first lines, and unless they are all ours, of lines throughout and of `--columns`."""
    keys = dict.fromkeys(key for row in objects(source.head().lines) for key in row)
    named = chosen(reading).values()
    if named or not ("type" in keys and keys.keys() <= TYPES.keys()):
        for block in source.blocks():
            sample = objects(block.lines[:: len(block.lines) // SAMPLED_LINES + 1])
            keys |= dict.fromkeys(key for row in sample for key in row)
            keys |= dict.fromkeys(name for name in named if msgspec.json.encode(name) in block.data)
    if not keys:
        raise Mistake(f"{source} has no line that is a JSON object")
    return list(keys)
