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


class Share(Struct, array_like=True, frozen=True, order=True, gc=False):
    """One user's part in a cascade."""

    age_ms: int
    user: str
    parent: str
    followers: int
    changed: int  # the time of their latest repost or unrepost
    counted: bool = True


class Growth(Struct, array_like=True, frozen=True, order=True, gc=False):
    """A cascade at some age: the shares that count, oldest first."""

    age_ms: int
    posted: int
    shares: list[Share]


class Event(Struct, array_like=True, order=True, omit_defaults=True, gc=False):
    """Events sort into the order in which they take effect, which never depends on arrival."""

    time: int
    kind: Kind
    cascade: str = ""
    user: str = ""
    other: str = ""  # the followed user, or a repost's parent
    followers: int = UNKNOWN
    text: str = ""
    growth: Growth | None = None  # of HOT, JOB and OUTCOME, whose user, followers and text are the post's
    late: bool = False  # stays last: equal events compare their last fields, and `None` has no order
