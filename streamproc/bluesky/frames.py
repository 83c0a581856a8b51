"""Jetstream's frames, of v1 and v2, and the events that they mean.

A cascade's id is its post's `at://` URI, and a user's is their DID. Times are the server's, since a client
can forge `createdAt`.
"""

from collections import defaultdict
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


decode = msgspec.json.Decoder(Frame, strict=False).decode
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
        self.skipped: dict[str, int] = defaultdict(int)

    def translate(self, frame: Frame) -> Message | None:
        """Raises a `ValueError` for a broken frame."""
        frame = frame.payload or frame
        commit = frame.commit or frame
        collection, did = commit.collection, frame.did
        if collection not in COLLECTIONS:
            return self._pass_over("likes and other records") if collection else self._of_account(frame)
        if not (did and commit.rkey and (time := time_s(frame))):
            raise BadEvent("the commit lacks its `did`, `rkey` or time")
        uri = f"at://{did}/{collection}/{commit.rkey}"
        if commit.operation != "create":
            return (
                self._delete(collection, uri, did, time)
                if commit.operation == "delete"
                else self._pass_over("edits")
            )
        if collection == POST:
            return Message("post", time, uri, did, None, None, None, _post(commit.record).text)
        if collection == FOLLOW:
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
            return self._pass_over("deletes of reposts and follows never seen")
        if collection == REPOST:
            return Message("unrepost", time, subject, did)
        return Message("unfollow", time, None, did, None, subject)

    def _of_account(self, frame: Frame) -> Message | None:
        if frame.name or frame.error:
            return self._pass_over("notices")
        if not (frame.did and (time := time_s(frame))):
            raise BadEvent("the frame lacks its `did` or time")
        if frame.account and not frame.account.active and frame.account.status == "deleted":
            return Message("forget", time, None, frame.did)
        return self._pass_over("changes to accounts")

    def _pass_over(self, what: str) -> Message | None:
        self.skipped[what] += 1
        return None
