"""The files and options of every command that takes a dump."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from streamproc.formats.request import Format, Request

PANEL = "Reading the dump"


def _request(
    paths: Annotated[
        list[Path],
        Argument(metavar="DUMP", help="Files or folders in any format we read, compressed or not."),
    ],
    format: Annotated[
        Format | None,
        Option(help="Overrides what the content says.", case_sensitive=False, rich_help_panel=PANEL),
    ] = None,
    columns: Annotated[
        str | None,
        Option(help="A table's names, such as user_id=uid,time=created_at.", rich_help_panel=PANEL),
    ] = None,
    timezone: Annotated[
        str | None, Option(help="Of times that have no offset.", show_default="UTC", rich_help_panel=PANEL)
    ] = None,
    day_first: Annotated[
        bool | None,
        Option("--day-first/--month-first", help="How to read 01/02/2024.", rich_help_panel=PANEL),
    ] = None,
) -> Request:
    return Request(paths, format, columns, timezone, day_first)


def with_dump_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spell out a command's `dump: Request` parameter, if it has one, as the parameters above."""
    own, shared = dict(signature(command).parameters), signature(_request).parameters
    if not own.pop("dump", None):
        return command

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(dump=_request(**{name: arguments.pop(name) for name in shared}), **arguments)

    parameters = [one.replace(kind=Parameter.KEYWORD_ONLY) for one in (*own.values(), *shared.values())]
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run
