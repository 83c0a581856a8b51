"""Parquet. A rejected row's line is its number, and its bytes are the row as JSON."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from tempfile import NamedTemporaryFile

import msgspec
import polars as pl

from streamproc.errors import Mistake
from streamproc.formats.reading import Reading
from streamproc.formats.source import Source
from streamproc.formats.tables.columns import map_columns
from streamproc.formats.tables.rows import Rows

BATCH_ROWS = 250_000


def read(source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
    try:
        with _uncompressed(source) as path:
            table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            schema = table.collect_schema()
            columns = map_columns(schema.names(), source, reading)
            for field, name in columns.items():
                if schema[name].is_nested():
                    raise Mistake(
                        f"{source}: the column {name!r} is nested, so it can't be `{field}`. "
                        f"Flatten it, or name another with --columns {field}=COLUMN"
                    )
            rows = Rows(columns, source, reading, typed=True)
            for batch in table.select(
                **{f: pl.selectors.by_name(n) for f, n in columns.items()}
            ).collect_batches(chunk_size=BATCH_ROWS):
                first = source.records + 1
                source.records += len(batch)
                yield rows.events(batch.with_row_index("line", first), partial(_reject, source, batch, first))
    except pl.exceptions.PolarsError as error:
        raise Mistake(f"{source} can't be read as Parquet: {str(error).splitlines()[0]}") from None


def _reject(source: Source, batch: pl.DataFrame, first: int, line: int, reason: str) -> None:
    source.reject(line, msgspec.json.encode(batch.row(line - first, named=True)), reason)


@contextmanager
def _uncompressed(source: Source) -> Iterator[str]:
    with source.open() as file:
        if isinstance(file, BufferedReader):
            yield str(source.path.absolute())
            return
        with NamedTemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.flush()
            yield copy.name
