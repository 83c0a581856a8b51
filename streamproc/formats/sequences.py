"""A cascade a line, as `user time,user time` or `user,time user,time`, and its edge list."""

import math
from collections.abc import Iterator

import polars as pl

from streamproc.errors import Mistake
from streamproc.formats.checking import checked, checked_by_line
from streamproc.formats.reading import Reading
from streamproc.formats.source import Source
from streamproc.formats.tables.cells import tidy
from streamproc.formats.times import Times

WORD, GAP = r"[^\s,;]+", r"[\s,;]+"
TIME = r"-?\d+(?:\.\d+)?(?:[eE]\+?\d+)?"
SPACED = rf"(?:{WORD} )?{WORD} +{TIME}(?:\s*[,;\t]\s*{WORD} +{TIME})*"
JOINED = rf"{WORD}[, ]{TIME}(?:\s+{WORD}[, ]{TIME})*"
LINE = f"^(?:{SPACED}|{JOINED})$"
EDGE = rf"^{WORD}{GAP}{WORD}$"
NUMBERED_EDGE = rf"^[0-9]+(?:\.0)?{GAP}[0-9]+(?:\.0)?$"
EDGE_END = r"(?:source|src|from|target|dst|dest|to|follow(?:er|ee|ed|ing)|friend|user|node)[_a-z]*"
EDGE_HEADER = rf"(?i)^{EDGE_END}{GAP}{EDGE_END}$"


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    """A cascade's id is its line's number, after its file's number if there are several."""
    for number, source in enumerate(sorted(sources, key=str), 1):
        yield from _read(source, reading, f"{number}-" if len(sources) > 1 else "")


def _read(source: Source, reading: Reading, prefix: str) -> Iterator[pl.DataFrame]:
    times = Times(source, reading)
    reading.note("In a sequence, the earliest pair is the post and the others are reposts.")
    words, place = pl.col("words"), pl.int_range(pl.len()).over("line")
    for block in source.blocks():
        lines = block.matching(LINE, "a sequence of `user time` pairs")
        lines = lines.select("line", words=pl.col("content").str.extract_all(WORD))
        if (extra := lines["words"].list.len() % 2).sum():
            reading.note(f"{source}: an id that opens a line and has no time of its own is passed over.")
        flat = lines.with_columns(words.list.slice(pl.lit(extra))).explode("words")
        pairs = flat.gather_every(2).select("line", user_id=words, time=flat["words"].gather_every(2, 1))
        messages = tidy(times.read(pairs)).with_columns(
            type=pl.when(place == pl.col("time").arg_min().over("line"))
            .then(pl.lit("post"))
            .otherwise(pl.lit("repost")),
            cascade_id=pl.lit(prefix) + pl.col("line").cast(pl.String),
        )
        yield checked_by_line(messages, block.reject, reading.now_ms)


def read_edges(source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
    if reading.start_ms == math.inf:
        raise Mistake(f"{source} is of no known format, unless it is an edge list: give its cascades with it")
    head = source.head().table()
    header = head.head(1).filter(pl.col("content").str.contains(EDGE_HEADER))
    pattern, wanted = EDGE, "a pair of users"
    if head["content"].str.contains(NUMBERED_EDGE).sum() > 0.75 * len(head):
        pattern, wanted = f"{NUMBERED_EDGE}|{EDGE_HEADER}", "a pair of numbers, as the others are"
    backwards = header["content"].str.contains(r"(?i)follower[a-z_]*$").any()
    order = "second user follows the first" if backwards else "first user follows the second"
    reading.note(f"{source} is read as an edge list: the {order}, since before the first event.")
    users = pl.col("content").str.extract_all(WORD).list
    for block in source.blocks():
        edges = block.matching(pattern, wanted).join(header, on="line", how="anti")
        messages = edges.select(
            "line",
            type=pl.lit("follow"),
            time=pl.lit(reading.start_ms / 1000 - 1),
            user_id=users.get(int(backwards)),
            target_user_id=users.get(int(not backwards)),
        )
        yield checked(tidy(messages), block.reject, reading.now_ms)
