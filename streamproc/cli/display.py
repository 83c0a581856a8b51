"""What commands show on a terminal. Users' text is never read as markup or as escape codes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from streamproc.delivery.wording import harmless
from streamproc.formats.request import Request

if TYPE_CHECKING:
    from streamproc.formats.dump import Dump

Step = Callable[[str], Callable[[float], None]]
NOTES_SHOWN, REJECTS_SHOWN = 20, 5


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


def open_dump(request: Request) -> "Dump":
    """Read a dump, and say what was assumed, what was rejected and what is missing."""
    from streamproc.formats.dump import read_dump

    dump = read_dump(request)
    lines = dump.notes[:NOTES_SHOWN]
    if len(dump.notes) > NOTES_SHOWN:
        lines += [f"... and {len(dump.notes) - NOTES_SHOWN:,} more notes on how the files were read."]
    for letter in dump.rejected[:REJECTS_SHOWN]:
        lines.append(f"{letter.source['file']}:{letter.source['line']}: {letter.reason}")
    if dump.rejected:
        lines.append(f"Rejected {len(dump.rejected):,} lines, and kept {len(dump):,} events.")
    if dump.postless:
        lines.append(
            f"{dump.postless:,} cascades lack their original post, and can't be forecast or trained on."
        )
    if dump.partial:
        lines.append(f"{len(dump.partial):,} cascades start mid-way or are cut short, and aren't trained on.")
    for line in lines:
        print(harmless(line), file=sys.stderr)
    return dump
