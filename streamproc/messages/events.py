"""Events as the stages see them. Times are Unix milliseconds, and an absent id or text is empty."""

from enum import IntEnum

from msgspec import Struct

NEVER = -(2**62)
UNKNOWN = -1


class Kind(IntEnum):
    """Events of one millisecond take effect in this order. The values are stored: never renumber them."""

    POST = 0
    FOLLOW = 1
    REPOST = 2
    UNREPOST = 3
    UNFOLLOW = 4
    DELETE = 5
    FORGET = 6
    END = 10  # of a dump
    HOT = 20  # a cascade reached the hot size
    JOB = 21  # a cascade reached a window
    OUTCOME = 22  # a cascade reached its horizon
    DROPPED = 23  # a cascade ended with no final size
    RETRACTED = 24  # subscribers must hear of a deleted post, or of a forgotten user


class Event(Struct, order=True, gc=False):
    """Events sort into the order in which they take effect, which never depends on arrival."""

    time: int
    kind: Kind
    cascade: str = ""
    user: str = ""
    other: str = ""  # the followed user, or a repost's parent
    followers: int = UNKNOWN
    text: str = ""
