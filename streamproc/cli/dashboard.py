"""The command that serves the dashboard."""

from threading import Thread
from typing import Annotated

from typer import Option

from streamproc.cli.subscribers import Replayed
from streamproc.errors import Mistake


def dashboard(
    replay: Replayed = None,
    host: Annotated[str, Option(help="The address to listen on. The page has no login.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8080,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name to answer to, such as a proxy's.")
    ] = None,
) -> None:
    """Serve a live page of what is taking off."""
    import socket

    from aiohttp import web

    from streamproc.dashboard.feeds import Feed, LiveFeed, ReplayFeed
    from streamproc.dashboard.server import application
    from streamproc.kafka.topics import ensure_topics
    from streamproc.settings import Settings

    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise Mistake(f"can't listen on {host}, port {port}: {error.strerror}") from None
    feed: Feed
    if replay:
        feed = ReplayFeed(replay)
    else:
        ensure_topics(settings := Settings.read())  # so that a missing broker is one clear line
        feed = LiveFeed(settings)
        Thread(target=feed.run, daemon=True).start()
    address = f"[{host}]" if ":" in host else host
    print(f"The dashboard is at http://{address}:{listener.getsockname()[1]}/", flush=True)
    web.run_app(application(feed, [host, *(allow_host or ())]), sock=listener, print=None, access_log=None)
