"""The commands that talk to Kafka."""

import sys
from contextlib import suppress
from typing import Annotated

from typer import Option

from streamproc.cli.display import clock, describe, open_dump, steps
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
    with steps() as step:
        asyncio.run(publishing.publish(events, settings, layout, speed, keep_open, step("Publishing")))
    print(f"Published {len(events):,} events")


def alerts(
    from_now: Annotated[bool, Option("--from-now", help="Skip the alerts that were sent earlier.")] = False,
) -> None:
    """Follow hot-topic-alerts: lines for people on a terminal, JSON Lines into a pipe."""
    import msgspec

    from streamproc.kafka.following import follow_alerts
    from streamproc.settings import Settings

    with suppress(KeyboardInterrupt):
        for alert in follow_alerts(Settings.read(), from_now):
            print(describe(alert) if sys.stdout.isatty() else msgspec.json.encode(alert).decode(), flush=True)
