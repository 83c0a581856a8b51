"""The command that feeds a live network."""

from contextlib import suppress
from typing import Annotated

from typer import Option

JETSTREAM = "wss://jetstream.us-east.bsky.network/xrpc/network.bsky.jetstream.subscribeEvents"


def bluesky(
    url: Annotated[str, Option(help="A Jetstream endpoint: v2's /xrpc/..., or v1's /subscribe.")] = JETSTREAM,
    silence: Annotated[float, Option(min=0.1, help="Reconnect after this many seconds with no frame.")] = 10,
) -> None:
    """Feed Bluesky's posts, reposts and follows into repost-events, from where the last run stopped."""
    import asyncio

    from streamproc.bluesky.feed import feed
    from streamproc.bluesky.subscription import check_url
    from streamproc.kafka.topics import ensure_topics
    from streamproc.settings import Settings

    check_url(url)
    settings = Settings.read()
    with suppress(KeyboardInterrupt):
        asyncio.run(feed(url, silence, settings, ensure_topics(settings)))
