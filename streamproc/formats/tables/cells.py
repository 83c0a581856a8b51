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
USED_BY = {"cascade_id": "post|delete", "parent_user_id": "repost", "target_user_id": "follow"}
"""Patterns for the types whose rows may fill each column."""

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


def resaved(rows: pl.DataFrame) -> bool:
    """Whether text in our own columns shows padding, or a data frame's words for nothing and float ids."""

    def has(name: str, pattern: str) -> pl.Expr:
        return pl.col(name).str.contains(pattern) if name in rows else pl.lit(False)

    blank = f"^{BLANK}$"
    signs = [has(name, r"^\s|\s$") for name in ("type", "time", "followers")]
    signs += [has("followers", blank)]
    signs += [has(name, blank) & ~has("type", f"(?i){types}") for name, types in USED_BY.items()]
    floats = (rows[name] for name in rows.columns if name.endswith("_id") and rows[name].has_nulls())
    return any(ids.count() and ids.str.contains(f"^{WITH_POINT}$").all() for ids in floats) or bool(
        rows.select(pl.any_horizontal(signs).any()).item()
    )


def odd_id(rows: pl.DataFrame) -> str | None:
    """One that may be meant as another, or as none."""
    odd = rf"^(?:\s|{BLANK}$|[^'].*\s$)"
    columns = (rows[name] for name in rows.columns if name.endswith("_id"))
    return next((cell for ids in columns for cell in ids.filter(ids.str.contains(odd)).head(1)), None)


def tidy(rows: pl.DataFrame, typed: bool = False, exact: bool = False) -> pl.DataFrame:
    """Read the ids, followers and text, and add to each row's `problem`.

    A `typed` format's text stands as it is. `exact` ids lose only our own apostrophe.
    """
    tidied = {name: _ids(rows[name], typed, exact) for name in rows.columns if name.endswith("_id")}
    if "followers" in rows:
        tidied["followers"] = _counts(rows["followers"])
    if "text" in rows and not typed:
        tidied["text"] = _unguard("text", FORMULA, pl.col("text")), None
    problems = (problem for _, problem in tidied.values() if problem is not None)
    return rows.with_columns(
        problem=pl.coalesce("^problem$", *problems, pl.lit(None, pl.String)),
        **{name: values for name, (values, _) in tidied.items()},
    )


def _ids(column: pl.Series, typed: bool, exact: bool) -> Tidied:
    cells = pl.col(column.name)
    if column.dtype.is_float():
        cells, limit = cells.fill_nan(None), EXACT_FLOATS if column.dtype == pl.Float64 else 2**24
        lossy = (cells.abs() >= limit) | (cells != cells.floor())
        return cells.cast(pl.Int64, strict=False).cast(pl.String), _rounded(lossy, column.name)
    if typed or not column.str.contains(f"^(?:'|{RISKY_ID})").any():
        return cells.cast(pl.String), None
    lossy = cells.str.strip_chars().str.contains(f"^(?:{ROUNDED})$")
    if exact:
        return _unguard(column.name, RISKY_ID, cells), _rounded(lossy, column.name)
    cells = cells.str.strip_chars()
    whole = (
        pl.when(cells.str.contains(f"^{WITH_POINT}$")).then(cells.str.replace(r"\.0+", "")).otherwise(cells)
    )
    ids = pl.when(~cells.str.contains(f"^{BLANK}$")).then(whole)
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
