"""The public form of an event: one JSON object, checked on its way in."""

import re
from datetime import UTC, datetime
from itertools import accumulate
from typing import Annotated

import msgspec

from streamproc.messages.events import UNKNOWN, Event, Kind

MAX_MESSAGE_BYTES = 512 * 1024
MAX_ID_LENGTH = 512
MAX_TEXT_LENGTH = 32_000
MAX_NESTING = 100
MAX_FOLLOWERS = 10**12
MAX_AHEAD_MS = 5 * 60_000
EARLIEST_S = datetime.min.replace(tzinfo=UTC).timestamp()

KINDS = {kind.name.lower(): kind for kind in Kind if kind < Kind.END}
TYPES = {kind: name for name, kind in KINDS.items()}
OF_CASCADES = frozenset({Kind.POST, Kind.REPOST, Kind.UNREPOST, Kind.DELETE})
OF_EDGES = frozenset({Kind.FOLLOW, Kind.UNFOLLOW})
POST, REPOST, DELETE = Kind.POST, Kind.REPOST, Kind.DELETE

Id = Annotated[str, msgspec.Meta(max_length=MAX_ID_LENGTH)] | int | None


class Message(msgspec.Struct, omit_defaults=True, gc=False):
    type: str
    time: float | str
    cascade_id: Id = None
    user_id: Id = None
    parent_user_id: Id = None
    target_user_id: Id = None
    followers: int | float | None = None
    text: Annotated[str, msgspec.Meta(max_length=MAX_TEXT_LENGTH)] | None = None


class BadEvent(ValueError):
    """Input that goes to the dead letters, with this as its reason."""


_decode = msgspec.json.Decoder(Message).decode
_encode = msgspec.json.Encoder().encode


def parse(raw: bytes | None, received_ms: int) -> Event:
    """
    >>> parse(b'{"type": "forget", "time": "1970-01-01T00:00:02Z", "user_id": 7}', 5000).user
    '7'
    """
    if not raw:
        raise BadEvent("the message is empty")
    if len(raw) > 2 * MAX_NESTING:
        _check_bulk(raw)
    try:
        message = _decode(raw)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadEvent(_reason(error, raw)) from None
    return check(message, received_ms)


def check(message: Message, received_ms: int) -> Event:
    """Keep the fields that the message's type has."""
    kind = KINDS.get(message.type)
    if kind is None and (kind := KINDS.get(message.type.strip().lower())) is None:
        raise BadEvent(f"`type` is {message.type[:40]!r}, not one of {', '.join(KINDS)}")
    event = Event(_time_ms(message.time, received_ms), kind)
    if kind in OF_CASCADES:
        event.cascade = _id(message.cascade_id, "cascade_id")
    if kind is not DELETE:
        event.user = _id(message.user_id, "user_id")
    if kind is REPOST:
        if message.parent_user_id not in (None, ""):
            event.other = _id(message.parent_user_id, "parent_user_id")
    elif kind is POST:
        event.text = message.text or ""
    else:
        if kind in OF_EDGES:
            event.other = _id(message.target_user_id, "target_user_id")
        return event
    if (followers := message.followers) is not None:
        if not 0 <= followers <= MAX_FOLLOWERS or followers % 1:
            raise BadEvent(f"`followers` must be a whole number from 0 to {MAX_FOLLOWERS:,}")
        event.followers = int(followers)
    return event


def to_message(event: Event) -> Message:
    edge = event.kind in OF_EDGES
    return Message(
        TYPES[event.kind],
        event.time / 1000,
        event.cascade or None,
        event.user or None,
        None if edge else event.other or None,
        event.other if edge else None,
        None if event.followers == UNKNOWN else event.followers,
        event.text or None,
    )


def serialize(event: Event) -> bytes:
    return _encode(to_message(event))


def _id(value: str | int | None, field: str) -> str:
    if isinstance(value, int):
        value = str(value)
        if len(value) > MAX_ID_LENGTH:
            raise BadEvent(f"`{field}` is longer than {MAX_ID_LENGTH} characters")
    if not value:
        raise BadEvent(f"`{field}` is missing")
    return value


def _time_ms(time: float | str, received_ms: int) -> int:
    seconds = _seconds(time) if isinstance(time, str) else time
    if EARLIEST_S <= seconds <= (received_ms + MAX_AHEAD_MS) / 1000:
        return round(seconds * 1000)
    if seconds > EARLIEST_S:
        hint = " (is it in milliseconds?)" if 1e11 < seconds <= received_ms + MAX_AHEAD_MS else ""
        raise BadEvent(f"`time` {time!r:.40} is more than five minutes in the future{hint}")
    raise BadEvent(f"`time` {time!r:.40} is not a date")


def _seconds(time: str) -> float:
    try:
        return float(time)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(time.strip())
    except ValueError:
        raise BadEvent(f"`time` {time[:40]!r} is neither Unix seconds nor ISO 8601") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _check_bulk(raw: bytes) -> None:
    if len(raw) > MAX_MESSAGE_BYTES:
        raise BadEvent(f"the message is larger than {MAX_MESSAGE_BYTES:,} bytes")
    if raw.count(b"[") + raw.count(b"{") > MAX_NESTING:
        brackets = re.sub(rb'"(?:[^"\\]|\\.)*+"?|[^][{}"]+', b"", raw, flags=re.DOTALL)
        if max(accumulate(1 if byte in b"[{" else -1 for byte in brackets), default=0) > MAX_NESTING:
            raise BadEvent(f"the message nests deeper than {MAX_NESTING} levels")


def _reason(error: Exception, raw: bytes) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "the message is not UTF-8"
    if not isinstance(error, msgspec.ValidationError):
        if re.search(rb"\\ud[89ab]..(?!\\ud[c-f])", raw, flags=re.IGNORECASE):
            return "an id or `text` has half of a surrogate pair, such as a cut emoji"
        constant = re.search(rb'"(\w{1,40})"\s*:\s*(NaN|-?Infinity)', raw)
        return f"`{constant[1].decode()}` is {constant[2].decode()}" if constant else str(error)
    return re.sub(r"^(.*) - at `\$\.(\w+)`$", r"`\2`: \1", str(error))
