"""SNAP's SEISMIC files: `index.csv` gives each cascade's rows in `data.csv`, of ages and followers."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import polars as pl

from streamproc.errors import Mistake
from streamproc.formats.checking import checked
from streamproc.formats.reading import Reading
from streamproc.formats.source import Block, Source
from streamproc.formats.tables.cells import tidy
from streamproc.formats.tables.columns import simple
from streamproc.formats.tables.delimited import Header, find_header, records

INDEX = {"cascade_id": "tweet_id", "day": "post_time_day", "first": "start_ind", "last": "end_ind"}
DATA = {"age": "relative_time_second", "followers": "number_of_followers"}
FIRST_DAY = datetime(2011, 10, 7, tzinfo=UTC)


def header_of(head: Block, columns: dict[str, str]) -> Header | None:
    """With the names as SNAP spells them."""
    spelled = {simple(name): name for name in columns.values()}

    def score(names: Sequence[str]) -> int:
        return len(spelled.keys() & set(map(simple, names)))

    header = find_header(head, score)
    if not header or score(header.names) < len(columns):
        return None
    return header._replace(names=[spelled.get(simple(name), name) for name in header.names])


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    index_file, index_header = _only(sources, INDEX)
    data_file, data_header = _only(sources, DATA)
    reading.note(
        f"SEISMIC's days count from {FIRST_DAY:%Y-%m-%d}. It names no users, so each row is its own."
    )
    index = _index(index_file, index_header, reading)
    rows = 0
    for block, cells in records(data_file, data_header, DATA):
        cells = tidy(cells).with_columns(row=pl.int_range(rows + 1, rows + 1 + len(cells)))
        rows += len(cells)
        cells = cells.join_asof(index, left_on="row", right_on="first", check_sortedness=False)
        is_post, age = pl.col("row") == pl.col("first"), _number(cells["age"], data_header)
        problem = (
            pl.when((pl.col("row") > pl.col("last")).fill_null(True))
            .then(pl.lit(f"no cascade of {index_file} holds this row"))
            .when(age.is_null())
            .then(pl.lit(f"`{DATA['age']}` is not a number"))
        )
        messages = cells.select(
            "line",
            "cascade_id",
            "followers",
            type=pl.when(is_post).then(pl.lit("post")).otherwise(pl.lit("repost")),
            time=FIRST_DAY.timestamp() + pl.col("day") * 86_400 + age,
            user_id="row",
            problem=pl.coalesce("problem", problem),
        )
        if len(shifted := cells.filter(is_post & (age != 0))):
            raise Mistake(
                f"{data_file}:{shifted['line'][0]}: {index_file} begins a cascade here, but its age is not 0"
            )
        yield checked(messages, block.reject, reading.now_ms)
    reading.partial.update(index.filter(pl.col("first") <= rows, pl.col("last") > rows)["cascade_id"])
    if absent := (index["first"] > rows).sum():
        reading.note(f"{data_file} ends before {absent:,} of the cascades of {index_file}.")


def _only(sources: list[Source], columns: dict[str, str]) -> tuple[Source, Header]:
    found = [(source, header) for source in sources if (header := header_of(source.head(), columns))]
    if len(found) != 1 or len(sources) != 2:
        raise Mistake(
            f"SEISMIC's format takes two files together: index.csv ({', '.join(INDEX.values())}) "
            f"and data.csv ({', '.join(DATA.values())})"
        )
    return found[0]


def _number(cells: pl.Series, header: Header) -> pl.Expr:
    if header.separator != ",":
        cells = cells.str.replace(",", ".", literal=True)
    return pl.lit(cells.str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None))


def _index(source: Source, header: Header, reading: Reading) -> pl.DataFrame:
    parts = []
    for block, cells in records(source, header, INDEX):
        numbers = {name: _number(cells[name], header) for name in ("day", "first", "last")}
        cells = cells.with_columns(pl.col("cascade_id").str.strip_chars(), **numbers)
        cells = cells.cast({"first": pl.Int64, "last": pl.Int64}, strict=False)
        broken = pl.any_horizontal(pl.col(*INDEX).is_null())
        for line, problem in cells.filter(broken).select("line", "problem").iter_rows():
            block.reject(line, problem or "the row is not an id and three numbers")
        parts.append(cells.filter(~broken).select(*INDEX))
    index = pl.concat(parts).sort("first")
    if index["cascade_id"].is_duplicated().any():
        reading.note(f"{source}: some tweet ids repeat, as when rounded, so each has its first row appended.")
        index = index.with_columns(cascade_id=pl.format("{}-{}", "cascade_id", "first"))
    return index
