"""Decides which of a table's columns holds each field."""

import re
from collections.abc import Sequence

from streamproc.errors import Mistake
from streamproc.formats.reading import Reading
from streamproc.formats.source import Source

NAMES = {
    "type": "event_type event kind action tweet_type",
    "time": "timestamp created_at ts datetime event_time created created_time created_utc posted_at "
    "tweet_time timestamp_ms time_ms unix_time epoch date",
    "cascade_id": "cascade root_id tweet_id post_id status_id message_id mid id_str id",
    "original_id": "retweeted_id retweeted_status_id retweeted_tweet_id retweet_tweet_id retweet_status_id "
    "retweet_of repost_of reposted_id original_tweet_id original_post_id referenced_tweets_retweeted_id",
    "user_id": "user uid author_id author account_id actor_id username screen_name follower_id",
    "parent_user_id": "parent_user parent_uid parent via retweeted_user_id",
    "target_user_id": "target_user target_id followee_id followee followed_id",
    "followers": "followers_count follower_count num_followers number_of_followers user_followers_count "
    "author_public_metrics_followers_count",
    "text": "full_text tweet_text content body message tweet",
    "partial": "",
    "date": "",
}
"""After its own, the names that map to each field, best first.

Where `original_id` is filled, it is the cascade. `date` completes a `time` that is only a time of day.
"""


def simple(name: str) -> str:
    """
    >>> simple(" User ID "), simple("Time (UTC)")
    ('userid', 'time')
    """
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold())


CANDIDATES = {field: [simple(name) for name in (field, *names.split())] for field, names in NAMES.items()}


def chosen(reading: Reading) -> dict[str, str]:
    """The column that `--columns` names for each field."""
    columns: dict[str, str] = {}
    for pair in filter(None, (reading.request.columns or "").split(",")):
        field, _, name = (part.strip() for part in pair.partition("="))
        if field not in NAMES or not name:
            raise Mistake(f"--columns: {pair!r} is not FIELD=COLUMN, with a field of {', '.join(NAMES)}")
        if name in columns.values():
            raise Mistake(f"--columns: {name!r} is given for two fields")
        columns[field] = name
    return columns


def known(names: Sequence[str], reading: Reading) -> int:
    """How many of these look like the names of columns that we read."""
    wanted = {*map(simple, chosen(reading).values())}.union(*CANDIDATES.values())
    return len(wanted.intersection(map(simple, names)))


def are_ours(columns: dict[str, str]) -> bool:
    return "type" in columns and all(field == name for field, name in columns.items())


def map_columns(names: Sequence[str], source: Source, reading: Reading) -> dict[str, str]:
    """The column of each field that the table has."""
    has = f"Its columns are {', '.join(name for name in names if name):.300}"
    free = {simple(name): name for name in reversed(names)}
    columns = {}
    for field, name in chosen(reading).items():
        if name not in names and simple(name) not in free:
            raise Mistake(f"--columns: {source} has no column {name!r}. {has}")
        columns[field] = name if name in names else free[simple(name)]
    for field, candidates in CANDIDATES.items():
        found = (free[name] for name in candidates if name in free and free[name] not in columns.values())
        if field not in columns and (column := next(found, None)):
            columns[field] = column
    if simple(columns.get("cascade_id", "")) == "cascadeid" and "original_id" not in chosen(reading):
        columns.pop("original_id", None)
    _check(columns, names, source, has)
    if renamed := [f"{field}={name}" for field, name in columns.items() if simple(name) != simple(field)]:
        reading.note(f"{source}: read as --columns {','.join(renamed)}")
    return columns


def _check(columns: dict[str, str], names: Sequence[str], source: Source, has: str) -> None:
    needed = {"time": True, "user_id": "type" not in columns}
    needed["cascade_id"] = not columns.keys() & {"type", "original_id", "target_user_id"}
    for field in needed:
        if needed[field] and field not in columns:
            raise Mistake(f"{source} has no `{field}` column: name it with --columns {field}=COLUMN. {has}")
    for name in columns.values():
        if names.count(name) > 1:
            raise Mistake(f"{source} has two columns named {name!r}")
