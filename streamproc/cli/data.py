"""The commands that bring data in."""

from pathlib import Path
from typing import Annotated

from typer import Option

from streamproc.cli.display import open_dump
from streamproc.cli.options import Horizon, Windows
from streamproc.errors import Mistake
from streamproc.formats.request import Request


def convert(
    dump: Request, out: Annotated[Path, Option(help="The dump to write: .parquet, .jsonl or .csv.")]
) -> None:
    """Write files of any format that we read as one dump of events, in order."""
    from streamproc.files import check_writable
    from streamproc.formats.writing import check_name

    check_name(out)
    check_writable(out.parent)
    if out.exists() and {out.resolve(), out.resolve().parent} & set(map(Path.resolve, dump.paths)):
        raise Mistake(f"{out} is one of the sources: give --out another name")
    events = open_dump(dump)
    events.write(out)
    print(f"Wrote {len(events):,} events to {out}")


def inspect(dump: Request, windows: Windows = None, horizon: Horizon = None) -> None:
    """Say what a dump holds, and which windows and horizon suit it."""
    from streamproc.cli.inspection import report
    from streamproc.rules import Rules
    from streamproc.settings import Settings

    rules = Rules.of(Settings.read(windows=windows, horizon=horizon))
    print("\n".join(report(open_dump(dump), rules)))
