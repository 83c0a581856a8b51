"""Reads a column of times, however they are spelled, as Unix seconds."""

import re
from collections import Counter
from datetime import datetime
from itertools import product
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from streamproc.errors import Mistake
from streamproc.formats.reading import Reading
from streamproc.formats.source import Source
from streamproc.messages.wire import MAX_AHEAD_MS

ISO = ["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%+", "%Y-%m-%dT%H:%M:%S%.f"]
COMMON = [*ISO, "%a %b %d %H:%M:%S %z %Y"]
COMMON_IN_ORDER: dict[bool | None, list[str]] = {
    True: ["%d/%m/%Y %H:%M:%S", "%d/%m/%Y %H:%M", "%d.%m.%Y %H:%M:%S", "%d.%m.%Y %H:%M"],
    False: ["%m/%d/%Y %H:%M:%S", "%m/%d/%Y %H:%M"],
}
"""These are read as they stand, which is quick."""
CLOCKS = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p"]
TIDYING = {  # what turns any other spelling into one of the forms below
    r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?|\bat\b": "",
    r"(\d)(st|nd|rd|th)\b": "$1",
    r"(\d)T(\d)": "$1 $2",
    r"(?i)\s*(UTC|GMT|Z)$": "+00:00",
    r"(?i)(UTC|GMT)([+-])(\d)$": "${2}0$3",
    r"(?i)(UTC|GMT)([+-])": "$2",
    r"(:\d\d),(\d)": "$1.$2",
    r"^\s*(\w+)[-./年](\w+)[-./月](\d+)日?": "$1 $2 $3 ",
    r"[,\s]+|\.\s": " ",
}
DIGITS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
ROUNDED = r"^\s*\d(?:[.,]\d{1,5})?E\+(?:09|1\d)\s*$"
"""A Unix time, as a spreadsheet shows and saves it."""
SERIAL_OF_1970 = 25_569
LEAST_YEAR = datetime(1000, 1, 1)  # any earlier is a year of two digits, read as one of four


def _forms(*dates: str) -> list[str]:
    return [*dates, *map("".join, product(dates, CLOCKS, ["", " %#z"]))]


CLEAR = [*_forms("%Y %m %d", "%d %B %Y", "%B %d %Y", "%d %B %y"), "%b %d %H:%M:%S %z %Y", "%Y%m%d %H%M%S%#z"]
DAY_FIRST, MONTH_FIRST = _forms("%d %m %Y", "%d %m %y"), _forms("%m %d %Y", "%m %d %y")


class Times:
    """Of one file, whose order of day and month is settled once."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self._source, self._reading = source, reading
        self._day_first = reading.request.day_first
        self._only_serials = True
        self._fitted: Counter[str] = Counter()
        self._zone = _zone(reading.request.timezone or "UTC")

    def read(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with `time` in seconds, or with a `problem` where it can't be read."""
        column = rows["time"]
        if (lossy := _rounded(column)).any():
            cause = "a spreadsheet or a 32-bit float has rounded it. Export the column again, in full"
            problem = pl.format(f"`time` is {{}}: {cause}", pl.col("time").cast(pl.String))
            rows = rows.with_columns(problem=pl.coalesce("^problem$", pl.when(lossy).then(problem)))
        if column.dtype.is_numeric():
            seconds = self._numbers(column.cast(pl.Float64))
        elif column.dtype in (pl.Datetime, pl.Date):
            seconds = self._moments(column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column)
        else:
            seconds = self._texts(column.cast(pl.String).str.strip_chars(), rows["line"])
        if seconds.null_count() == column.null_count():
            return rows.with_columns(time=seconds)
        why = "is not a date, in any spelling that we know"
        if self._zone != "UTC":
            why += f", or is skipped or repeated by daylight saving in {self._zone}"
        problem = pl.format(f"`time` '{{}}' {why}", pl.col("time").cast(pl.String).str.head(40))
        return rows.with_columns(
            time=seconds, problem=pl.coalesce("^problem$", pl.when(seconds.is_null()).then(problem))
        )

    def spell_digits(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Dates such as 20200114, which would read as Unix times of the 1970s. All of the rows must fit."""
        if not (rows["time"].dtype == pl.String or rows["time"].dtype.is_integer()):
            return rows
        first = rows["time"].drop_nulls().head(1).cast(pl.String)
        if not first.str.contains(r"^(?:19|20)\d+$").any() or not (form := DIGITS.get(len(first[0]))):
            return rows
        texts = rows["time"].cast(pl.String)
        moments = texts.str.to_datetime(form, time_unit="us", strict=False)
        if moments.count() < texts.str.contains(r"^[\d.]+$").sum():
            return rows
        self._reading.note(f"{self._source}: times of {len(first[0])} digits are read as dates, year first.")
        return rows.with_columns(time=moments.dt.to_string(ISO[1]).fill_null(texts))

    def refuse_serials(self, seconds: pl.Series, exact: bool) -> None:
        """A spreadsheet may save a date as its count of days, which would read as hours of 1970.

        In an `exact` table of ours, whole milliseconds are no sign of that.
        """
        today = self._reading.now_ms / 86_400_000 + SERIAL_OF_1970
        self._only_serials = self._only_serials and seconds.is_between(SERIAL_OF_1970, today + 1).all()
        if not (self._only_serials and seconds.count()):
            return
        if exact and ((seconds - seconds.round(3)).abs() < 1e-9).all():
            self._reading.note(
                f"{self._source}: times are read as seconds of 1970-01-01. "
                "If they are a spreadsheet's serial dates, save them as yyyy-mm-dd hh:mm:ss."
            )
        else:
            raise Mistake(
                f"{self._source}: times such as {seconds.drop_nulls()[0]:g} look like a spreadsheet's serial "
                "dates. Format the column as yyyy-mm-dd hh:mm:ss, and save it again"
            )

    def _numbers(self, numbers: pl.Series) -> pl.Series:
        """A number that is a past date only in a finer unit than seconds is in that unit."""
        values, latest_s = numbers.to_numpy(), (self._reading.now_ms + MAX_AHEAD_MS) / 1000
        for unit, per_second in ("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9):
            if (finer := (values > 1e8 * per_second) & (values <= latest_s * per_second)).any():
                self._reading.note(f"Times are read as {unit} where their size shows it.")
                values = np.where(finer, values / per_second, values)
        return pl.Series(values).set(numbers.is_null(), None)

    def _moments(self, moments: pl.Series) -> pl.Series:
        if moments.dtype.time_zone is None and moments.count():  # type: ignore[attr-defined]
            if not self._reading.request.timezone:
                self._reading.note("Times without an offset are read as UTC. --timezone changes that.")
            moments = moments.dt.replace_time_zone(self._zone, ambiguous="null", non_existent="null")
        return pl.Series(moments.dt.epoch("us").to_numpy() / 1e6, nan_to_null=True)

    def _texts(self, texts: pl.Series, lines: pl.Series) -> pl.Series:
        common = COMMON + COMMON_IN_ORDER.get(self._day_first, [])
        seconds = self._parse(texts, self._numbers(texts.cast(pl.Float64, strict=False)), common)
        if not (left := seconds.is_null() & texts.is_not_null()).any():
            return seconds
        odd = texts.filter(left).str.normalize("NFKC")
        found = self._numbers(_grouped_numbers(odd))
        tidy = odd
        for pattern, replacement in TIDYING.items():
            tidy = tidy.str.replace_all(pattern, replacement)
        tidy = tidy.str.strip_chars()
        found = self._parse(tidy, found, CLEAR)
        if self._day_first is None:
            self._settle_order(tidy, odd, lines.filter(left))
        found = self._parse(tidy, found, DAY_FIRST if self._day_first else MONTH_FIRST)
        return seconds.scatter(left.arg_true(), found)

    def _parse(self, texts: pl.Series, seconds: pl.Series, forms: list[str]) -> pl.Series:
        """Fill the gaps in `seconds`, trying first the forms that have fitted most."""
        left = (seconds.is_null() & texts.is_not_null()).arg_true()
        for form in sorted(forms, key=self._fitted.__getitem__, reverse=True):
            if left.is_empty():
                break
            moments = _moments(texts.gather(left), form)
            if moments.count():
                self._fitted[form] += moments.count()
                seconds = seconds.scatter(left, self._moments(moments))
                left = left.filter(moments.is_null())
        return seconds

    def _settle_order(self, tidy: pl.Series, texts: pl.Series, lines: pl.Series) -> None:
        parts = tidy.str.extract_groups(r"^(?<a>\d\d?) (?<b>\d\d?) \d\d(?:\d\d)?\b").struct.unnest()
        first, second = parts.cast(pl.Int8)
        day_first, month_first = ((first > 12) & (second <= 12)).any(), ((second > 12) & (first <= 12)).any()
        if day_first != month_first:
            self._day_first = day_first
            self._reading.note(f"{self._source}: dates have the {'day' if day_first else 'month'} first.")
        elif len(unclear := (first != second).arg_true()):
            raise Mistake(
                f"{self._source}:{lines[unclear[0]]}: {texts[unclear[0]]!r:.40} is ambiguous: it may have "
                "the day or the month first. Pass --day-first or --month-first"
            )


def _rounded(times: pl.Series) -> pl.Series:
    if times.dtype == pl.Float32:
        return times.abs() >= 2**24
    return times.str.contains(ROUNDED) if times.dtype == pl.String else pl.Series([False])


def _moments(texts: pl.Series, form: str) -> pl.Series:
    moments = texts.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    if not moments.count():
        return moments
    if form.endswith("Z"):
        moments = moments.dt.replace_time_zone("UTC")
    return moments.set(moments.dt.replace_time_zone(None) < LEAST_YEAR, None)


def _grouped_numbers(texts: pl.Series) -> pl.Series:
    """Such as 1,577,959,200.5 and 12,5. Neither reading of 12,500 is safe."""
    parts = (
        pl.col(texts.name).str.extract_groups(r"^(\d{1,3}(?:[,. ']\d{3}){3,}|\d{9,})(?:[,.](\d+))?$").struct
    )
    number = pl.concat_str(parts[0].str.replace_all(r"\D", ""), parts[1].fill_null("0"), separator=".")
    decimal = pl.col(texts.name).str.extract(r"^(\d+,(?:\d\d?|\d{4,}))$").str.replace(",", ".")
    return texts.to_frame().select(pl.coalesce(number, decimal).cast(pl.Float64, strict=False)).to_series()


def _zone(name: str) -> str:
    if name == "UTC":
        return name
    if offset := re.fullmatch(r"(?i)(?:UTC|GMT)?([+-])(0?\d|1[0-2])(?::?00)?", name):
        return f"Etc/GMT{'-' if offset[1] == '+' else '+'}{int(offset[2])}"
    if zone := {zone.lower(): zone for zone in available_timezones() - {"localtime"}}.get(name.lower()):
        return zone
    raise Mistake(f"--timezone: {name!r} is not a time zone such as Europe/Berlin or +08:00")
