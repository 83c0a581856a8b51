"""The commands that compare models and search their settings."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from streamproc.cli.display import open_dump, steps
from streamproc.cli.options import Horizon, HotSize, Seed, Tuned, Windows
from streamproc.delivery.wording import harmless
from streamproc.durations import parse_ms
from streamproc.errors import Mistake
from streamproc.files import check_writable
from streamproc.formats.request import Request
from streamproc.models import catalog

if TYPE_CHECKING:
    from streamproc.evaluation.results import Evaluation

WIDEST = 200  # so that Rich never cuts a figure short


def evaluate(
    dump: Request,
    out: Annotated[Path, Option(help="The folder for metrics.json and report.html.")],
    models: Annotated[
        str, Option(help=f"Trained folders, `all`, or any of {', '.join(catalog.NAMES)}.")
    ] = ",".join(catalog.SHORTLIST),
    windows: Windows = None,
    horizon: Horizon = None,
    hot_size: HotSize = None,
    split: Annotated[
        Literal["time", "random"],
        Option(help="Test on the newest fifth, or on a random one, which flatters."),
    ] = "time",
    tuned: Tuned = None,
    seed: Seed = 0,
) -> None:
    """Train models on a dump, and compare them."""
    _require("evaluate", "plotly")
    from streamproc.evaluation.comparison import evaluate
    from streamproc.evaluation.report import write_report
    from streamproc.models.tuned import load
    from streamproc.settings import Settings

    settings = Settings.read(windows=windows, horizon=horizon, hot_size=hot_size)
    names, tuning = [name.strip() for name in models.split(",")], load(tuned) if tuned else None
    check_writable(out)
    events = open_dump(dump)
    with steps() as step:
        evaluation = evaluate(events, names, settings, split, seed, tuning, step)
        step("Writing the report")
        write_report(evaluation, out)
    _print(evaluation)
    print(f"Wrote metrics.json, forecasts.parquet and report.html to {out}")


def tune(
    dump: Request,
    out: Annotated[Path, Option(help="The folder for the search. One that holds a search resumes it.")],
    model: Annotated[str, Option(help=f"One of {', '.join(catalog.TUNABLE)}.")] = "pega",
    budget: Annotated[str, Option(help="How long to search.")] = "10m",
    trials: Annotated[int | None, Option(min=1, help="Stop sooner, once the search has so many.")] = None,
    windows: Windows = None,
    horizon: Horizon = None,
    seed: Seed = 0,
) -> None:
    """Search PEG's settings for the least validation error."""
    _require("tune", "optuna", "plotly")
    from streamproc.evaluation import search
    from streamproc.settings import Settings

    settings = Settings.read(windows=windows, horizon=horizon)
    try:
        budget_s = parse_ms(budget) / 1000
    except ValueError as error:
        raise Mistake(f"--budget: {error}") from None
    check_writable(out)
    events = open_dump(dump)
    with steps() as step:
        found = search.tune(events, model, settings, out, budget_s, trials, seed, step)
    best = ", ".join(f"{name} {getattr(found.tuning, name):.3g}" for name in search.SPACE)
    print(f"The best of {found.trials} trials: {best}")
    print(f"Validation MRSE: {found.error:.4f}, against {found.default_error:.4f} with the default settings.")
    print(f"See {out / search.PAGE}, and train with: --model {model} --tuned {out / search.SETTINGS}")


def _require(extra: str, *packages: str) -> None:
    if missing := [package for package in packages if not find_spec(package)]:
        raise Mistake(f'{extra} needs {" and ".join(missing)}: run `pip install "streamproc[{extra}]"`')


def _print(evaluation: "Evaluation") -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table

    from streamproc.evaluation import tables

    console = Console(width=WIDEST, markup=False, emoji=False, highlight=False)
    for title, (first, *others), rows in [*tables.errors(evaluation), tables.alerts(evaluation)]:
        columns = (Column(name.replace(" ", "\n"), justify="right") for name in others)
        table = Table(first, *columns, box=SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
        for row in rows:
            table.add_row(*map(harmless, row))
        console.print(title, table)
    for line in *tables.LEGEND, *evaluation.notes:
        print(harmless(line))
