"""DeepHawkes and CasFlow: a cascade a line, as `id  author  time  count  a:0 a/b:delay a/b/c:delay`."""

from collections.abc import Iterator

import polars as pl

from streamproc.formats.checking import checked_by_line
from streamproc.formats.reading import Reading
from streamproc.formats.source import Source
from streamproc.formats.tables.cells import tidy
from streamproc.formats.times import Times

PATH = r"[^\s/:]+(?:/[^\s/:]+)*:-?[0-9]+(?:\.[0-9]+)?"
LINE = rf"^[^\t]+\t[^\t]+\t[^\t]+\t *[0-9]+(?:\.0+)? *\t *{PATH}(?: +{PATH})*$"
DATE = r"^\d{4}-\d\d?-\d\d?$"


def read(source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
    times = Times(source, reading)
    for block in source.blocks():
        lines = block.matching(LINE, "id, author, time, count and `user/user:delay` paths, between tabs")
        cells = pl.col("content").str.split_exact("\t", 4).struct
        names = "cascade_id", "user_id", "time", "count", "paths"
        posts = lines.select(
            "line", *(cells[place].str.strip_chars().alias(name) for place, name in enumerate(names))
        )
        posts = posts.with_columns(
            pl.col("paths").str.extract_all(r"\S+"),
            type=pl.lit("post"),
            in_days=pl.col("time").str.contains(DATE),
        )
        posts = tidy(times.read(posts))
        if posts["in_days"].any():
            reading.note(f"{source}: where a post has only a date, as in APS, its delays are days.")
        cut_short = pl.col("paths").list.len() < pl.col("count").cast(pl.Float64)
        reading.partial.update(posts.filter(cut_short)["cascade_id"])
        messages = pl.concat([posts.drop("paths"), _reposts(posts)], how="diagonal")
        yield checked_by_line(messages, block.reject, reading.now_ms)


def _reposts(posts: pl.DataFrame) -> pl.DataFrame:
    path = pl.col("paths").str.split_exact(":", 1).struct
    steps = posts.explode("paths").with_columns(users=path[0].str.split("/"), delay=path[1].cast(pl.Float64))
    return steps.filter(
        pl.col("users").list.last() != pl.col("user_id"),
        pl.col("paths").str.contains("/") | (pl.col("delay") != 0),
    ).select(
        "line",
        "cascade_id",
        type=pl.lit("repost"),
        time=pl.col("time") + pl.col("delay") * pl.when("in_days").then(86_400).otherwise(1),
        user_id=pl.col("users").list.last(),
        parent_user_id=pl.col("users").list.get(-2, null_on_oob=True),
    )
