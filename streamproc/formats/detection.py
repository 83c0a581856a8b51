"""Tells a file's format from its first lines."""

import re
from typing import Any

from streamproc.errors import Mistake
from streamproc.formats import deephawkes, seismic, sequences
from streamproc.formats.jsonlines import objects
from streamproc.formats.reading import Reading
from streamproc.formats.request import Format
from streamproc.formats.source import Block, Source
from streamproc.formats.tables.columns import known
from streamproc.formats.tables.delimited import find_header

LINES = 200


def detect(source: Source, reading: Reading) -> Format:
    """`--format` decides, except that an edge list is always told from the sequences beside it."""
    chosen = reading.request.format
    if chosen and chosen is not Format.SEQUENCES:
        return chosen
    with source.open() as file:
        if file.read(4) == b"PAR1":
            return chosen or Format.PARQUET
    head = source.head()
    if not head.data.strip():
        raise Mistake(f"{source} is empty")
    if chosen:
        return Format.EDGES if _of_lines(head) is Format.EDGES else chosen
    found = _of_json(head)
    if not found and re.match(rb'\s*(\[\s*)?\{\s*"', head.data):
        raise Mistake(f"{source} is JSON, but not an object on each line: `jq -c '.[]'` rewrites an array so")
    if not found and b"\0" in head.lines[0]:
        raise Mistake(f"{source} is of no known format, and is not UTF-8 text. Save a table as CSV in UTF-8")
    if found := found or _of_table(head, reading) or _of_lines(head):
        return found
    hint = "If it is one of these, name it with --format"
    if header := find_header(head, len):
        hint = f"If it is a table with the columns {', '.join(header.names)!r:.200}, map them with --columns"
    raise Mistake(f"{source} is of no known format ({', '.join(Format)}). {hint}")


def _of_json(head: Block) -> Format | None:
    values = objects(head.lines[:LINES])
    keys = {key for value in values for key in value}
    if "cascade_id" in keys or keys >= {"type", "time", "user_id"}:
        return Format.JSONL
    if keys >= {"did", "time_us"} or keys >= {"$type", "payload"}:
        return Format.JETSTREAM
    if any(map(_is_twitter, values)) or (head.data.startswith(b"[{") and b'"id_str"' in head.lines[0]):
        return Format.TWITTER
    return Format.JSONL if values else None


def _is_twitter(value: dict[str, Any]) -> bool:
    if any(isinstance(value.get(key), dict | list) for key in ("user", "author", "data", "statuses")):
        return True
    return bool(value.keys() & {"referenced_tweets", "retweeted_status", "edit_history_tweet_ids"})


def _of_table(head: Block, reading: Reading) -> Format | None:
    if seismic.header_of(head, seismic.INDEX) or seismic.header_of(head, seismic.DATA):
        return Format.SEISMIC
    header = find_header(head, lambda names: known(names, reading))
    if not header or re.match(sequences.EDGE_HEADER, ",".join(header.names)):
        return None
    named = known(header.names, reading)
    return Format.CSV if named > 1 or (len(header.names) > 2 and (named or reading.request.columns)) else None


def _of_lines(head: Block) -> Format | None:
    lines = head.table()["content"].head(LINES)
    if lines.str.contains(deephawkes.LINE).any():
        return Format.DEEPHAWKES
    pairs = lines.str.contains(sequences.EDGE)
    longer = (lines.str.contains(sequences.LINE) & (lines.str.count_matches(sequences.WORD) > 3)).sum()
    if longer and (10 * longer > len(lines) or longer > 2):
        return Format.SEQUENCES
    return Format.EDGES if 2 * pairs.sum() > len(lines) else None
