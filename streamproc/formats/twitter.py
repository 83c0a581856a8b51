"""Twitter's API v1.1 and v2, as pages, flattened tweets or a stream.

`retweet_count` is never read: it dates from the collection, and so gives the answer away.
"""

from collections import Counter
from collections.abc import Iterator

import msgspec
import polars as pl
from msgspec import Struct

from streamproc.formats.checking import checked_by_line
from streamproc.formats.frames import of_structs
from streamproc.formats.jsonlines import decode_lines, objects
from streamproc.formats.reading import Reading
from streamproc.formats.source import Source
from streamproc.formats.times import Times
from streamproc.messages.events import Kind
from streamproc.messages.wire import Id, Message


class User(Struct, gc=False):
    id: Id = None
    id_str: Id = None
    followers_count: int | None = None
    public_metrics: "User | None" = None


class Includes(Struct, gc=False):
    users: list[User] = []
    tweets: "list[Tweet]" = []


class Tweet(Struct, gc=False):
    """A tweet of either version, or a response that holds some."""

    id: int | float | str | None = None
    id_str: Id = None
    created_at: str | None = None
    text: str | None = None
    # v1.1
    full_text: str | None = None
    extended_tweet: "Tweet | None" = None
    user: User | None = None
    retweeted_status: "Tweet | None" = None
    statuses: "list[Tweet] | None" = None
    # v2
    type: str | None = None  # of a reference
    note_tweet: "Tweet | None" = None
    author_id: Id = None
    author: User | None = None
    referenced_tweets: "list[Tweet] | None" = None
    data: "list[Tweet] | Tweet | None" = None
    includes: Includes | None = None


_decode = msgspec.json.Decoder(Tweet | list[Tweet], strict=False).decode
NOTICES = (
    "delete",
    "limit",
    "scrub_geo",
    "status_withheld",
    "user_withheld",
    "warning",
    "disconnect",
    "errors",
    "meta",
)


def read(sources: list[Source], reading: Reading) -> Iterator[pl.DataFrame]:
    """An original that is older than every tweet collected in its own right has lost its first retweets."""
    posted_ms: dict[str, int] = {}
    began_s = float("inf")
    skipped: Counter[str] = Counter()
    for source in sources:
        times = Times(source, reading)
        for block in source.blocks():
            found: list[tuple[int, bool, Message]] = []
            for line, value in zip(*decode_lines(block, _decode), strict=True):
                before = len(found)
                found += ((line, embedded, message) for embedded, message in _messages(value))
                if len(found) == before and (notice := _notice(block.lines[line - block.first])):
                    skipped[f"`{notice}` notices"] += 1
                elif len(found) == before:
                    block.reject(line, "the line holds no tweet")
            if not found:
                continue
            lines, embedded, messages = zip(*found, strict=True)
            rows = of_structs(messages).with_columns(line=pl.Series(lines), embedded=pl.Series(embedded))
            rows = times.read(rows)
            began_s = min([began_s, *rows.filter(~pl.col("embedded"))["time"].drop_nulls()])
            yield _without_repeated_posts(checked_by_line(rows, block.reject, reading.now_ms), posted_ms)
    reading.partial.update(cascade for cascade, time in posted_ms.items() if time < began_s * 1000 - 1)
    reading.note_skipped(skipped)


def _messages(value: Tweet | list[Tweet]) -> Iterator[tuple[bool, Message]]:
    """Each with whether it came only embedded in a retweet."""
    response = Tweet(data=value) if isinstance(value, list) else value
    tweets = response.data or response.statuses or ([response] if response.id or response.id_str else [])
    includes = response.includes or Includes()
    users = {user.id: user for user in includes.users}
    originals = {tweet.id: tweet for tweet in includes.tweets}
    for tweet in tweets if isinstance(tweets, list) else [tweets]:
        references = (other for other in tweet.referenced_tweets or () if other.type == "retweeted")
        if original := tweet.retweeted_status or next(references, None):
            original = originals.get(original.id, original)
            yield False, _message("repost", tweet, original, users)
            if original.created_at and (post := _message("post", original, original, users)).user_id:
                yield True, post
        else:
            yield False, _message("post", tweet, tweet, users)


def _message(kind: str, tweet: Tweet, root: Tweet, users: dict[Id, User]) -> Message:
    user = tweet.user or tweet.author or users.get(tweet.author_id) or User()
    longest = tweet.extended_tweet or tweet.note_tweet or tweet
    return Message(
        kind,
        tweet.created_at or "",
        root.id_str or (None if isinstance(root.id, float) else root.id),
        tweet.author_id or user.id_str or user.id,
        followers=(user.public_metrics or user).followers_count,
        text=longest.full_text or longest.text,
    )


def _notice(line: bytes) -> str | None:
    keys = (key for value in objects([line]) for key in value)
    return next((key for key in keys if key in NOTICES), None)


def _without_repeated_posts(events: pl.DataFrame, posted_ms: dict[str, int]) -> pl.DataFrame:
    keep = []
    for time, kind, cascade in events.select("time", "kind", "cascade").iter_rows():
        keep.append(kind != Kind.POST or cascade not in posted_ms)
        if kind == Kind.POST:
            posted_ms.setdefault(cascade, time)
    return events.filter(pl.Series(keep, dtype=pl.Boolean))
