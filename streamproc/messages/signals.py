"""What `publish` tells each partition of the input topic besides the events."""

from typing import Literal

from msgspec import Struct

HEADER = "streamproc-signal", b"1"
HOLD_MS = 120_000


class Signal(Struct, frozen=True, omit_defaults=True):
    """The dump has been sent up to `time_ms`, and then:

    `hold`: more follows, so silence is no quiet stream for the next `HOLD_MS`.
    `release`: that was all, and its windows stay open.
    `end`: that was all, and its windows close.
    """

    signal: Literal["hold", "release", "end"]
    time_ms: int
    warm_until_ms: int | None = None  # up to this time, the dump only fills the state
