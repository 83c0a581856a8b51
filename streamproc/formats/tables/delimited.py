"""CSV and TSV. Polars splits a block whose quoting is regular, and Python's `csv` any other."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from streamproc.errors import Mistake
from streamproc.formats.reading import Reading
from streamproc.formats.request import Format
from streamproc.formats.source import Block, Source
from streamproc.formats.tables.columns import known, map_columns
from streamproc.formats.tables.rows import Rows
from streamproc.messages.wire import MAX_MESSAGE_BYTES

SEPARATORS = ",;\t|"
TITLE_LINES = 30
LONGEST_RECORD = MAX_MESSAGE_BYTES


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    spaced: bool  # a space follows each separator


def find_header(
    head: Block, score: Callable[[Sequence[str]], int], separators: str = SEPARATORS
) -> Header | None:
    """The early line with the best score, or else the first with the most cells."""
    headers = []
    for number, raw in enumerate(head.lines[:TITLE_LINES], 1):
        line = raw.decode(errors="replace").strip("\r")
        for separator in separators:
            with suppress(csv.Error):
                names = [
                    name.strip()
                    for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                ]
                if len(names) > 1:
                    headers.append(Header(number, separator, names, f"{separator} " in line))
        if line.count('"') % 2 and any(score(header.names) > 1 for header in headers):
            break  # the next lines are inside a cell
    best = max(headers, key=lambda header: score(header.names), default=None)
    return (
        best
        if best and score(best.names)
        else max(headers, key=lambda header: len(header.names), default=None)
    )


def read(source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
    separators = "\t" if reading.request.format is Format.TSV else SEPARATORS
    header = find_header(source.head(), lambda names: known(names, reading), separators)
    if not header:
        raise Mistake(f"{source} has no row of column names")
    columns = map_columns(header.names, source, reading)
    if header.line > 1:
        reading.note(f"{source}: the table begins at line {header.line}.")
    rows = Rows(columns, source, reading, typed=False)
    for block, cells in records(source, header, columns):
        yield rows.events(cells, block.reject)


def records(source: Source, header: Header, columns: dict[str, str]) -> Iterator[tuple[Block, pl.DataFrame]]:
    """The rows that aren't empty: their `line`, their `problem`, and the text of each field in `columns`."""
    places = [str(place) for place in range(len(header.names))]
    for block in source.blocks():
        skipped = max(header.line + 1 - block.first, 0)
        start = len(block.data) - len(block.data.split(b"\n", skipped)[-1]) if skipped else 0
        cells = None if header.spaced else _split_regular(block, start, header, places)
        if cells is None:
            cells = _split_any(block, skipped, header, places)
        empty = pl.all_horizontal(pl.col("problem", *places).str.strip_chars().fill_null("") == "")
        if (cells["0"].str.strip_chars().fill_null("") == "").any():
            cells = cells.filter(~empty)
        source.records += len(cells)
        fields = {field: places[header.names.index(name)] for field, name in columns.items()}
        yield block, cells.select("line", "problem", **fields)


def _split_regular(block: Block, start: int, header: Header, places: list[str]) -> pl.DataFrame | None:
    data, separator = block.data[start:], header.separator
    try:
        if b'"' in data:
            cell = rf'(?:"(?:[^"]|"")*"|[^"{separator}\n]*)'
            regular = (
                pl.Series([data])
                .cast(pl.String)
                .str.extract_all(rf"\A(?:{cell}(?:[{separator}]{cell})*\r?\n)*")
            )
            size = regular.explode().str.len_bytes().item()
            if len(data) - size > (0 if block.last else LONGEST_RECORD):
                return None
            data = data[:size]
        schema = dict.fromkeys(places, pl.String)
        cells = pl.read_csv(
            data, has_header=False, separator=separator, schema=schema, missing_columns="insert"
        )
    except pl.exceptions.PolarsError:
        return None
    line = pl.int_range(pl.len()) + block.first + block.data.count(b"\n", 0, start)
    if len(cells) != data.count(b"\n"):
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        line += breaks.cum_sum() - breaks
    block.cut(start + len(data))
    return cells.with_columns(line=line, problem=pl.lit(None, pl.String))


def _split_any(block: Block, at: int, header: Header, places: list[str]) -> pl.DataFrame:
    """A broken record costs only its first line, even if it leaves a quote open."""
    lines = [line.decode(errors="surrogateescape") + "\n" for line in block.data.split(b"\n")[:-1]]
    end = len(lines) if block.last else block.data.count(b"\n", 0, max(len(block.data) - LONGEST_RECORD, 0))
    rows, width = [], len(places)
    while at < end:
        rest = map(lines.__getitem__, range(at, len(lines)))
        reader = csv.reader(rest, delimiter=header.separator, skipinitialspace=header.spaced, strict=True)
        began = at
        try:
            for cells in reader:
                rows.append(_row(block.first + at, cells, width))
                if (at := began + reader.line_num) >= end:
                    break
        except csv.Error as error:
            cells = lines[at].rstrip("\r\n").split("\t")  # TSV is often written with no quoting
            unquoted = header.separator == "\t" and len(cells) == width
            rows.append(
                _row(
                    block.first + at,
                    cells,
                    width,
                    None if unquoted else f"the row's quotes are broken: {error}",
                )
            )
            at += 1
    block.cut(len("".join(lines[:at]).encode(errors="surrogateescape")))
    schema = {"line": pl.Int64, "problem": pl.String} | dict.fromkeys(places, pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def _row(line: int, cells: list[str], width: int, problem: str | None = None) -> list[int | str | None]:
    if not problem and "".join(cells[width:]).strip():
        problem = f"the row has {len(cells)} cells, and the header {width}"
    try:
        "".join(cells).encode()
    except UnicodeEncodeError:
        problem = "the line is not UTF-8"
    kept = [] if problem else [cell or None for cell in cells[:width]]
    return [line, problem, *kept, *[None] * (width - len(kept))]
