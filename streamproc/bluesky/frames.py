"""Jetstream's frames, of v1 and v2, and the events that they mean.

A cascade's id is its post's `at://` URI, and a user's is their DID. Times are the server's, since a client
can forge `createdAt`.
"""

from collections import Counter
from datetime import datetime
from typing import Protocol

import msgspec
from msgspec import Raw, Struct

from streamproc.messages.wire import BadEvent, Message

POST, REPOST, FOLLOW = COLLECTIONS = "app.bsky.feed.post", "app.bsky.feed.repost", "app.bsky.graph.follow"


class Account(Struct, gc=False):
    active: bool = True
    status: str | None = None


class Frame(Struct, gc=False):
    """v1 has an envelope around a `commit`, and v2 has the fields of both in a `payload`."""

    payload: "Frame | None" = None
    commit: "Frame | None" = None
    did: str = ""
    time_us: int = 0
    time: datetime | None = None
    witnessed: datetime | None = msgspec.field(default=None, name="witnessedAt")
    seq: int = 0
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    record: Raw = Raw(b"null")  # its shape is its author's choice
    account: Account | None = None
    name: str = ""  # of a notice
    error: str = ""
    message: str = ""


class Reference(Struct, gc=False):
    uri: str


class Post(Struct, gc=False):
    text: str = ""


class Repost(Struct, gc=False):
    subject: Reference
    via: Reference | None = None


class Follow(Struct, gc=False):
    subject: str


class Subjects(Protocol):
    """What each repost and follow is of, by its URI: a delete names only the record."""

    def get(self, uri: str, /) -> str | None: ...
    def __setitem__(self, uri: str, subject: str, /) -> None: ...


decode = msgspec.json.Decoder(Frame).decode
_post, _repost, _follow = (
    msgspec.json.Decoder(Post).decode,
    msgspec.json.Decoder(Repost).decode,
    msgspec.json.Decoder(Follow).decode,
)


def time_s(frame: Frame) -> float:
    frame = frame.payload or frame
    return frame.time.timestamp() if frame.time else frame.time_us / 1e6


class Translator:
    def __init__(self, subjects: Subjects) -> None:
        self._subjects = subjects
        self.skipped: Counter[str] = Counter()

    def translate(self, frame: Frame) -> Message | None:
        """Raises a `ValueError` for a broken frame."""
        frame = frame.payload or frame
        commit, did = frame.commit or frame, frame.did
        if not did or not (time := time_s(frame)):
            if not frame.name and not frame.error:
                raise BadEvent("the frame has no `did`, or no time")
            passed = "notices"
        elif (collection := commit.collection) not in COLLECTIONS:
            if frame.account and not frame.account.active and frame.account.status == "deleted":
                return Message("forget", time, None, did)
            passed = "likes and other records" if collection else "changes to accounts"
        elif not commit.rkey:
            raise BadEvent("the commit has no `rkey`")
        elif commit.operation == "create":
            return self._create(commit, f"at://{did}/{collection}/{commit.rkey}", did, time)
        elif commit.operation != "delete":
            passed = "edits"
        elif message := self._delete(collection, f"at://{did}/{collection}/{commit.rkey}", did, time):
            return message
        else:
            passed = "deletes of reposts and follows never seen"
        self.skipped[passed] += 1
        return None

    def _create(self, commit: Frame, uri: str, did: str, time: float) -> Message:
        if commit.collection == POST:
            return Message("post", time, uri, did, text=_post(commit.record).text)
        if commit.collection == FOLLOW:
            self._subjects[uri] = followed = _follow(commit.record).subject
            return Message("follow", time, None, did, None, followed)
        repost = _repost(commit.record)
        self._subjects[uri] = repost.subject.uri
        parent = repost.via.uri.removeprefix("at://").partition("/")[0] if repost.via else None
        return Message("repost", time, repost.subject.uri, did, parent)

    def _delete(self, collection: str, uri: str, did: str, time: float) -> Message | None:
        if collection == POST:
            return Message("delete", time, uri)
        if not (subject := self._subjects.get(uri)):
            return None
        if collection == REPOST:
            return Message("unrepost", time, subject, did)
        return Message("unfollow", time, None, did, None, subject)
