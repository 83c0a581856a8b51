"""Cells as spreadsheets and data frames leave them, and as we must write them for those."""

import polars as pl

BLANK = r"(?:(?i:nan|null|none|#?n/a|<na>)|NA|\\N)"
ROUNDED = r"\d(?:[.,]\d+[eE]\+?|[eE]\+)\d+|\d{16,}\.0+"
WITH_POINT = r"\d+\.0+"
FORMULA = r"[=+\-@\s]"
RISKY_ID = rf"{FORMULA}|(?s:.*)\s$|(?:{BLANK}|{ROUNDED}|{WITH_POINT})$"
"""What would be run as a formula, or be changed by `tidy`."""
GROUPED = r"^\d{1,3}(?:[,. '’]\d{3})+$"  # noqa: RUF001
EXACT_FLOATS = 2**53

Tidied = tuple[pl.Expr, pl.Expr | None]
"""A column's values, and its problems if it may have any."""


def guard(name: str, risky: str) -> pl.Expr:
    """Mark risky cells as text, as spreadsheets do: with an apostrophe in front."""
    return (
        pl.when(pl.col(name).str.contains(f"^'*(?:{risky})"))
        .then("'" + pl.col(name))
        .otherwise(name)
        .alias(name)
    )


def _unguard(name: str, risky: str, otherwise: pl.Expr) -> pl.Expr:
    return (
        pl.when(pl.col(name).str.contains(f"^'+(?:{risky})"))
        .then(pl.col(name).str.slice(1))
        .otherwise(otherwise)
    )


def tidy(rows: pl.DataFrame, typed: bool = False) -> pl.DataFrame:
    """Read the ids, followers and text, and add to each row's `problem`. A `typed` format's text is exact."""
    tidied = {name: _ids(rows[name], typed) for name in rows.columns if name.endswith("_id")}
    if "followers" in rows:
        tidied["followers"] = _counts(rows["followers"])
    if "text" in rows and not typed:
        tidied["text"] = _unguard("text", FORMULA, pl.col("text")), None
    problems = (problem for _, problem in tidied.values() if problem is not None)
    return rows.with_columns(
        problem=pl.coalesce("^problem$", *problems, pl.lit(None, pl.String)),
        **{name: values for name, (values, _) in tidied.items()},
    )


def _ids(column: pl.Series, typed: bool) -> Tidied:
    cells = pl.col(column.name)
    if column.dtype.is_float():
        cells, exact = cells.fill_nan(None), EXACT_FLOATS if column.dtype == pl.Float64 else 2**24
        lossy = (cells.abs() >= exact) | (cells != cells.floor())
        return cells.cast(pl.Int64, strict=False).cast(pl.String), _rounded(lossy, column.name)
    if typed or not column.str.contains(f"^(?:'|{RISKY_ID})").any():
        return cells.cast(pl.String), None
    cells = cells.str.strip_chars()
    whole = (
        pl.when(cells.str.contains(f"^{WITH_POINT}$")).then(cells.str.replace(r"\.0+", "")).otherwise(cells)
    )
    ids = pl.when(~cells.str.contains(f"^{BLANK}$")).then(whole)
    lossy = cells.str.contains(f"^(?:{ROUNDED})$")
    return _unguard(column.name, RISKY_ID, ids), _rounded(lossy, column.name)


def _counts(column: pl.Series) -> Tidied:
    cells = pl.col(column.name)
    if column.dtype != pl.String:
        return cells.cast(pl.Float64).fill_nan(None), None
    if not column.str.contains(r"[^0-9]|^$").any():
        return cells.cast(pl.Float64), None
    cells = cells.str.normalize("NFKC").str.strip_chars()
    digits = pl.when(cells.str.contains(GROUPED)).then(cells.str.replace_all(r"\D", ""))
    counts = digits.otherwise(cells.str.replace(r",0+$", "")).cast(pl.Float64, strict=False).fill_nan(None)
    unclear = cells.str.contains(r"^\d{1,3}\.000$")
    grouped = (cells.str.contains(GROUPED) & cells.str.contains(".", literal=True) & ~unclear).any()
    shown = f"`{column.name}` '" + cells.str.head(40)
    problems = (
        pl.when(counts.is_null() & ~cells.str.contains(f"^{BLANK}?$"))
        .then(shown + "' is not a number")
        .when(unclear & ~grouped)
        .then(shown + "' is ambiguous: its point may mark thousands or decimals")
    )
    return counts, problems


def _rounded(lossy: pl.Expr, name: str) -> pl.Expr:
    cause = "a spreadsheet or a float has rounded the id. Export the column again, as text"
    return pl.when(lossy).then(f"`{name}` is " + pl.col(name).cast(pl.String).str.head(40) + f": {cause}")
