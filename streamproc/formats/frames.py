"""Events as Polars frames in the public columns."""

from collections.abc import Sequence
from operator import attrgetter

import polars as pl

from streamproc.messages.events import UNKNOWN
from streamproc.messages.wire import OF_EDGES, TYPES, Message

FIELDS = Message.__struct_fields__
IDS = tuple(field for field in FIELDS if field.endswith("_id"))


def of_structs(structs: Sequence[object], fields: Sequence[str] = FIELDS) -> pl.DataFrame:
    """A column for each field. One of mixed types is text, so that no id passes through a float."""
    return pl.DataFrame([_column(field, list(map(attrgetter(field), structs))) for field in fields])


def to_public(frame: pl.DataFrame) -> pl.DataFrame:
    edge = pl.col("kind").is_in(list(map(int, OF_EDGES)))
    return frame.select(
        type=pl.col("kind").replace_strict({int(kind): name for kind, name in TYPES.items()}),
        time=pl.Series(frame["time"].to_numpy() / 1000),  # Polars would multiply by an inexact 0.001
        cascade_id=_unless("cascade", ""),
        user_id=_unless("user", ""),
        parent_user_id=pl.when(~edge).then(_unless("other", "")),
        target_user_id=pl.when(edge).then("other"),
        followers=_unless("followers", UNKNOWN),
        text=_unless("text", ""),
    )


def _unless(name: str, absent: str | int) -> pl.Expr:
    return pl.when(pl.col(name) != absent).then(name)


def _column(name: str, values: list[object]) -> pl.Series:
    try:
        return pl.Series(name, values, pl.Float64 if name in ("time", "followers") else pl.String)
    except (TypeError, OverflowError):
        return pl.Series(name, [None if value is None else str(value) for value in values], pl.String)
