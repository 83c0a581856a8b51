"""The `streamproc` command. Each subcommand imports what it needs when it runs, so that help is quick."""

import gc
import sys

import typer

from streamproc.cli import bluesky, dashboard, data, live, offline, research, subscribers
from streamproc.cli.dumps import with_dump_options
from streamproc.errors import Mistake
from streamproc.threads import use_one_thread

cli = typer.Typer(
    help="Tells you that a post will go viral while it is still small.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    offline.demo,
    offline.simulate,
    data.convert,
    data.inspect,
    offline.train,
    offline.replay,
    research.evaluate,
    research.tune,
    live.topics,
    live.publish,
    bluesky.bluesky,
    subscribers.alerts,
    dashboard.dashboard,
    subscribers.dead_letters,
    subscribers.record,
    subscribers.schemas,
):
    cli.command()(with_dump_options(command))


@cli.callback()
def set_up(context: typer.Context) -> None:
    from streamproc.logs import log_for_people

    log_for_people()
    if context.invoked_subcommand not in ("convert", "inspect"):
        use_one_thread()
    gc.set_threshold(100_000)  # the stages make millions of small objects, and no cycles


def main() -> None:
    try:
        cli()
    except Mistake as mistake:
        sys.exit(f"error: {mistake}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
