"""Tells you that a post will go viral while it is still small."""

from typing import TYPE_CHECKING

from streamproc.threads import use_one_thread

if TYPE_CHECKING:
    import faust


def __getattr__(name: str) -> "faust.App":
    """Build `streamproc.app` on first use, so that commands with no broker never import Faust."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    use_one_thread()
    from streamproc.kafka.app import app

    return app
