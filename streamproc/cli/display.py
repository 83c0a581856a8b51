"""What commands show on a terminal. Users' text is never read as markup or as escape codes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from streamproc.messages.results import Alert

if TYPE_CHECKING:
    from streamproc.formats.dump import Dump

Step = Callable[[str], Callable[[float], None]]
REJECTS_SHOWN = 5


@contextmanager
def steps() -> Iterator[Step]:
    """Progress bars on a terminal, and a line for each step elsewhere."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def step(title: str) -> Callable[[float], None]:
            for earlier in bars.task_ids:
                bars.update(earlier, total=1, completed=1)
            task = bars.add_task(title, total=None)
            if not console.is_terminal:
                print(f"{title}...", file=sys.stderr)
            return lambda done: bars.update(task, total=1, completed=done)

        yield step


def open_dump(path: Path) -> "Dump":
    """Read a dump, and say which of its lines were rejected."""
    from streamproc.formats.dump import read_dump

    dump = read_dump(path)
    for letter in dump.rejected[:REJECTS_SHOWN]:
        print(harmless(f"{letter.source['file']}:{letter.source['line']}: {letter.reason}"), file=sys.stderr)
    if dump.rejected:
        print(f"Rejected {len(dump.rejected):,} lines, and kept {len(dump):,}.", file=sys.stderr)
    return dump


def harmless(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def clock(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S}"


def age(alert: Alert) -> str:
    minutes = alert.window_s / 60
    return f"{minutes:.0f}m" if minutes < 120 else f"{minutes / 60:.1f}h"


def outlook(alert: Alert) -> str:
    if alert.predicted_size is None:
        return "already hot" if alert.trigger == "observed" else "unbounded"
    return f"{alert.predicted_size:,.0f} ({alert.low:,.0f} to {alert.high:,.0f})"


def describe(alert: Alert) -> str:
    head = f"{clock(alert.time)}  {alert.cascade_id}: {alert.observed_size:,} reposts at {age(alert)}"
    forecast = f"{alert.hot_probability:.0%} hot, heading for " if alert.trigger == "forecast" else ""
    return harmless(f"{head}, {forecast}{outlook(alert)}  {(alert.text or '')[:200]}")
