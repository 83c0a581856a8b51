"""What the user asks to be read. Light enough for the command line to import."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Format(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    JSONL = "jsonl"
    PARQUET = "parquet"
    DEEPHAWKES = "deephawkes"
    SEQUENCES = "sequences"
    SEISMIC = "seismic"
    TWITTER = "twitter"
    JETSTREAM = "jetstream"
    EDGES = "edges"  # read last, since its follows are dated before all else


@dataclass(frozen=True)
class Request:
    """`None` leaves a choice to the content."""

    paths: list[Path]
    format: Format | None = None
    columns: str | None = None  # such as user_id=uid,time=created_at
    timezone: str | None = None
    day_first: bool | None = None
