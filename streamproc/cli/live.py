"""The commands that talk to Kafka."""

import sys
from typing import Annotated

from typer import Option

from streamproc.cli.display import open_dump, steps
from streamproc.delivery.wording import clock
from streamproc.errors import Mistake
from streamproc.formats.request import Request


def topics() -> None:
    """Create or check the topics of topics.yaml."""
    from streamproc.kafka.topics import ensure_topics
    from streamproc.settings import Settings

    for topic in ensure_topics(Settings.read()).values():
        print(f"{topic.name}: {topic.partitions} partition{'s' * (topic.partitions > 1)}")


def publish(
    dump: Request,
    speed: Annotated[
        float | None, Option(help="Times real time.", show_default="as fast as possible")
    ] = None,
    keep_open: Annotated[
        bool, Option("--keep-open", help="Don't close the open windows at the end.")
    ] = False,
    warm: Annotated[
        bool, Option("--warm", help="Only fill the state: send no forecast or alert, and close nothing.")
    ] = False,
) -> None:
    """Send a dump to Kafka."""
    import asyncio

    from streamproc.kafka import publishing
    from streamproc.kafka.cluster import deployment_clock
    from streamproc.kafka.topics import ensure_topics
    from streamproc.settings import Settings

    if speed is not None and not speed > 0:
        raise Mistake(f"--speed must be above 0, not {speed:g}")
    settings = Settings.read()
    events = open_dump(dump)
    layout = ensure_topics(settings)
    if (now := deployment_clock(settings)) > events.start:
        print(
            f"warning: this deployment's clock is at {clock(now / 1000)}, and the dump begins at "
            f"{clock(events.start / 1000)}. Cascades older than the clock can't be forecast. "
            "To start afresh, give the workers and this command a new STREAMPROC_PREFIX.",
            file=sys.stderr,
        )
    mode: publishing.Mode = "warm" if warm else "keep-open" if keep_open else "close"
    with steps() as step:
        asyncio.run(publishing.publish(events, settings, layout, speed, mode, step("Publishing")))
    print(f"Published {len(events):,} events")
