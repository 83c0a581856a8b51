"""Turns the rows of any table into events."""

from collections.abc import Iterable, Iterator

import polars as pl

from streamproc.formats.checking import Reject, checked
from streamproc.formats.reading import Reading
from streamproc.formats.source import Source
from streamproc.formats.tables.cells import odd_id, resaved, tidy
from streamproc.formats.tables.columns import are_ours
from streamproc.formats.times import Times
from streamproc.messages.events import Kind
from streamproc.messages.wire import KINDS

SYNONYMS = {"tweet": "post", "original": "post", "retweet": "repost", "share": "repost", "reshare": "repost"}
NO_ORIGINAL = ["", "0", "-1"]
UNSETTLED = -1
"""The kind of a row that is the post if none is earlier. With text it is one less, to win ties."""


class Rows:
    """Takes frames with a `line`, perhaps a `problem`, and a column for each of `fields`.

    A `typed` format keeps text and numbers apart. One that is `native` has our names too, and so our rules.
    """

    def __init__(
        self, fields: dict[str, str], source: Source, reading: Reading, typed: bool, native: bool = False
    ) -> None:
        self._fields, self._reading, self._typed, self._native = set(fields), reading, typed, native
        self._times = Times(source, reading)
        self._ours = are_ours(fields)
        self._exact: bool | None = None  # whether ids stand as they are: the first rows decide
        self._unsettled = "cascade_id" in self._fields and not self._fields & {"type", "original_id"}
        reading.unsettled |= self._unsettled
        if "type" not in self._fields:
            reading.note(f"{source} has no `type` column, so {self._inference()}.")

    def events(self, rows: pl.DataFrame, reject: Reject) -> pl.DataFrame:
        messages = self._tidy(rows)
        messages = messages.with_columns(type=self._type(messages))
        if "original_id" in self._fields:
            original = pl.when(~pl.col("original_id").is_in(NO_ORIGINAL)).then("original_id")
            messages = messages.with_columns(cascade_id=pl.coalesce(original, "^cascade_id$"))
        if "partial" in self._fields and "cascade_id" in messages:
            marked = pl.col("partial").cast(pl.String).str.to_lowercase() == "true"
            self._reading.partial.update(messages.filter(marked)["cascade_id"].drop_nulls())
        events = checked(messages, reject, self._reading.now_ms)
        if not self._unsettled:
            return events
        unsettled = UNSETTLED - (pl.col("text") != "").cast(pl.Int8)
        return events.with_columns(kind=pl.when(kind=Kind.POST.value).then(unsettled).otherwise("kind"))

    def _tidy(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "date" in self._fields and rows["time"].dtype == pl.String:
            of_day = pl.col("time").str.contains(r"^\s*\d\d?:\d\d")
            rows = rows.with_columns(
                time=pl.when(of_day).then(pl.format("{} {}", "date", "time")).otherwise("time")
            )
        if self._exact is None and len(rows):
            self._exact = self._ours and not self._typed and not resaved(rows)
            if self._exact and (odd := odd_id(rows)):
                self._reading.note(f"As in Kafka, ids such as {odd!r:.40} stand as they are written.")
        if not self._ours:
            rows = self._times.spell_digits(rows)
        rows = self._times.read(rows)
        if not self._typed:
            self._times.refuse_serials(rows["time"], bool(self._exact))
        return tidy(rows, self._typed, bool(self._exact))

    def _type(self, rows: pl.DataFrame) -> pl.Expr:
        def filled(name: str) -> pl.Expr:
            return pl.col(name) != "" if name in rows else pl.lit(False)

        if "type" in rows:
            types = rows["type"].cast(pl.String)
            if self._native or types.is_in(list(KINDS)).all():
                return pl.lit(types)
            return pl.lit(types).str.normalize("NFKC").str.strip_chars().str.to_lowercase().replace(SYNONYMS)
        if "original_id" in rows:
            own = pl.col("cascade_id") if "cascade_id" in rows else pl.lit(None)
            repost = ~pl.col("original_id").is_in(NO_ORIGINAL) & pl.col("original_id").ne_missing(own)
        else:
            repost = filled("parent_user_id")
            repost &= pl.col("parent_user_id") != pl.col("user_id") if "parent_user_id" in rows else False
        follow = filled("target_user_id") & ~filled("cascade_id").fill_null(False)
        return (
            pl.when(repost)
            .then(pl.lit("repost"))
            .when(follow)
            .then(pl.lit("follow"))
            .otherwise(pl.lit("post"))
        )

    def _inference(self) -> str:
        if "original_id" in self._fields:
            return "a row that names an original is a repost of it, and any other is a post"
        if not self._unsettled:
            return "each row is a follow"
        parent = ", unless it names a parent," if "parent_user_id" in self._fields else ""
        return f"the earliest row of each cascade is its post{parent} and the others are reposts"


def settle(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Decide the unsettled rows among sorted events."""
    seen = pl.Series(dtype=pl.String)
    for frame in frames:
        first = frame["cascade"].is_first_distinct() & ~frame["cascade"].is_in(seen.implode())
        seen = pl.concat([seen, pl.Series(frame["cascade"].filter(first).to_list(), dtype=pl.String)])
        unsettled = pl.col("kind") <= UNSETTLED
        kind = pl.when(~unsettled).then("kind").when(first).then(Kind.POST.value).otherwise(Kind.REPOST.value)
        yield frame.with_columns(
            kind=kind.cast(pl.Int8), text=pl.when(unsettled & ~first).then(pl.lit("")).otherwise("text")
        )
