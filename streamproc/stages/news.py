"""Puts what the cascades stage has to tell in the columns of `NEWS`."""

import numpy as np
import polars as pl

from peg_core.arrays import compiled
from streamproc.arrays import Ints, Rows
from streamproc.messages.columns import ACTIVITY, NEWS, strings
from streamproc.messages.events import UNKNOWN, Kind
from streamproc.state.book import Ledger
from streamproc.state.names import NOBODY

NOTHING = NEWS.to_frame()


def of_users(events: pl.DataFrame, began: int) -> pl.DataFrame:
    blanks = (pl.lit(None, NEWS[name]).alias(name) for name in ("posted", "age_ms", "sharers"))
    return events.select(*ACTIVITY, (pl.col("time") < began).alias("late"), *blanks)


def of_cascades(ledger: Ledger, news: Ints, sharers: Ints) -> pl.DataFrame:
    """From the tables of `lifecycle.Told`. Only a visible author's post has its text."""
    if not len(news):
        return NOTHING
    times, kinds, serials, users, others, late, ages_ms = news.T
    posts = ledger.posts[serials]
    worded = ((kinds == Kind.POST) | (kinds == Kind.HOT) | (kinds == Kind.JOB)) & (users != NOBODY)
    texts = strings(["", *ledger.texts[serials[worded]]]).gather(worded.cumsum() * worded)
    ids = ledger.cascades[posts["cascade"]], ledger.users[users], ledger.users[others]
    columns = times, kinds, *ids, texts, late != 0, posts["time"], ages_ms
    return pl.DataFrame(dict(zip(NEWS, [*columns, _lists(ledger, sharers, len(news))], strict=True)), NEWS)


def _lists(ledger: Ledger, sharers: Ints, count: int) -> pl.Series:
    """Each piece of news' sharers, if it has any."""
    sharers = sharers[::-1]
    if ((np.diff(sharers[:, 0]) == 0) & (np.diff(sharers[:, 1]) < 0)).any():  # some reposts came late
        sharers = sharers[np.lexsort((sharers[:, 1], -sharers[:, 0]))]
    news, ages_ms, users, parents, followers = np.ascontiguousarray(sharers.T)
    firsts = np.flatnonzero(np.diff(news, prepend=count))
    places = _places(users, parents, np.append(firsts, len(news)), np.empty(ledger.users.end + 1, np.int32))
    flat = pl.DataFrame(
        {"age_ms": ages_ms, "user": ledger.users[users], "parent": places, "followers": followers}
    )
    runs = pl.DataFrame({"news": pl.Series(news).set_sorted(descending=True), "sharers": flat.to_struct()})
    lists = runs.group_by("news", maintain_order=True).agg("sharers")["sharers"]
    which = np.full(count, len(lists))
    which[news[firsts]] = np.arange(len(lists))
    return lists.extend_constant(None, 1).gather(which)


@compiled
def _places(users: Ints, parents: Ints, bounds: Ints, scratch: Rows) -> Rows:
    """Where each parent is among the sharers of the same run. The scratch may hold anything."""
    places = np.full(len(users), UNKNOWN, np.int32)
    for run in range(len(bounds) - 1):
        first, end = bounds[run], bounds[run + 1]
        for sharer in range(first, end):
            scratch[users[sharer]] = sharer
        for sharer in range(first, end):
            parent, place = parents[sharer], scratch[parents[sharer]]
            if parent != NOBODY and first <= place < end and users[place] == parent:
                places[sharer] = place - first
    return places
