"""Gives a frame of messages the verdicts of `wire.check`, which sees all but the plainly valid."""

from collections.abc import Callable, Iterable

import polars as pl

from streamproc.formats.frames import FIELDS, IDS
from streamproc.messages import wire
from streamproc.messages.columns import EVENTS, of_events
from streamproc.messages.events import UNKNOWN, Kind

Reject = Callable[[int, str], None]
"""Takes a line's number, and the reason."""

COLUMNS = dict.fromkeys([*FIELDS, "problem"], pl.String()) | {"time": pl.Float64(), "followers": pl.Float64()}
LONGEST = dict.fromkeys(IDS, wire.MAX_ID_LENGTH) | {"text": wire.MAX_TEXT_LENGTH}


def checked(messages: pl.DataFrame, reject: Reject, now_ms: int) -> pl.DataFrame:
    """The events, and their `line`, of rows that have a `line` and any of `COLUMNS`.

    Times are in seconds. A row that has a `problem` is rejected for it.
    """
    rows = messages.with_columns(
        (pl.col(name) if name in messages else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in COLUMNS.items()
    ).with_columns(
        pl.col("line").cast(pl.Int64),
        kind=pl.col("type").replace_strict(
            list(wire.KINDS), list(map(int, wire.KINDS.values())), default=None, return_dtype=pl.Int8
        ),
    )
    plain = rows.select(_plain(now_ms).fill_null(False)).to_series()
    if plain.all():
        return _events(rows)
    return pl.concat([_events(rows.filter(plain)), _judge(rows.filter(~plain), reject, now_ms)])


def checked_by_line(messages: pl.DataFrame, reject: Reject, now_ms: int) -> pl.DataFrame:
    """For lines of several events: one bad event rejects its line, once and as a whole."""
    reasons: dict[int, str] = {}

    def keep_first(line: int, reason: str) -> None:
        reasons.setdefault(line, reason)

    events = checked(messages, keep_first, now_ms)
    for line, reason in reasons.items():
        reject(line, reason)
    return events.filter(~pl.col("line").is_in(list(reasons))) if reasons else events


def _is(kinds: Iterable[Kind]) -> pl.Expr:
    return pl.any_horizontal(pl.col("kind") == int(kind) for kind in kinds)


def _plain(now_ms: int) -> pl.Expr:
    followers = pl.col("followers")
    return pl.all_horizontal(
        pl.col("problem").is_null(),
        pl.col("kind").is_not_null(),
        pl.col("time").is_between(wire.EARLIEST_S, now_ms / 1000),
        ~_is(wire.OF_CASCADES) | (pl.col("cascade_id") != ""),
        _is([Kind.DELETE]) | (pl.col("user_id") != ""),
        ~_is(wire.OF_EDGES) | (pl.col("target_user_id") != ""),
        followers.is_null()
        | (followers.is_between(0, wire.MAX_FOLLOWERS) & (followers == followers.floor())),
        *((pl.col(name).str.len_bytes() <= longest).fill_null(True) for name, longest in LONGEST.items()),
    )


def _events(rows: pl.DataFrame) -> pl.DataFrame:
    other = pl.when(_is([Kind.REPOST])).then("parent_user_id").when(_is(wire.OF_EDGES)).then("target_user_id")
    return rows.select(
        (pl.col("time") * 1000).round().cast(pl.Int64),
        "kind",
        pl.when(_is(wire.OF_CASCADES)).then("cascade_id").fill_null("").alias("cascade"),
        pl.when(~_is([Kind.DELETE])).then("user_id").fill_null("").alias("user"),
        other.fill_null("").alias("other"),
        pl.when(_is([Kind.POST, Kind.REPOST])).then("followers").cast(pl.Int64).fill_null(UNKNOWN),
        pl.when(_is([Kind.POST])).then("text").fill_null(""),
        "line",
    )


def _judge(rows: pl.DataFrame, reject: Reject, now_ms: int) -> pl.DataFrame:
    events, lines = [], []
    for line, problem, *values in rows.select("line", "problem", *FIELDS).iter_rows():
        try:
            events.append(wire.check(_message(problem, dict(zip(FIELDS, values, strict=True))), now_ms))
            lines.append(line)
        except wire.BadEvent as error:
            reject(line, str(error))
    return of_events(events).select(*EVENTS, line=pl.Series(lines, dtype=pl.Int64))


def _message(problem: str | None, fields: dict[str, object]) -> wire.Message:
    if problem:
        raise wire.BadEvent(problem)
    for name in "type", "time":
        if fields[name] is None:
            raise wire.BadEvent(f"`{name}` is missing")
    for name, longest in LONGEST.items():
        if len(str(fields[name])) > longest:
            raise wire.BadEvent(f"`{name}` is longer than {longest:,} characters")
    return wire.Message(**fields)  # type: ignore[arg-type]
