"""Runs the simulation, and writes down its events."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from streamproc.arrays import Floats, Ints
from streamproc.errors import Mistake
from streamproc.simulation.follows import draw_follows
from streamproc.simulation.people import People
from streamproc.simulation.posts import draw_posts
from streamproc.simulation.reposts import draw_reposts
from streamproc.simulation.rhythm import DAY_S, busy_time, wall_time
from streamproc.simulation.text import TOPICS, draw_texts

START = datetime(2020, 1, 6, tzinfo=UTC)
FOLLOWING_S = (-3_600.0, -60.0)  # when the follows happen, from the start
MOST_DAYS = 1_825  # keeps every event in the past
COLUMNS = ("type", "time", "cascade_id", "user_id", "parent_user_id", "target_user_id", "followers", "text")


def simulate(users: int, edges: int, cascades: int, seed: int, days: float = 7) -> pl.DataFrame:
    """A dump in time order: `edges` follows, then `cascades` posts over `days`, with their reposts.

    >>> simulate(users=100, edges=800, cascades=50, seed=0).filter(type="post").height
    50
    """
    _check(users, edges, cascades, seed, days)
    rng = np.random.default_rng(seed)
    end_s = busy_time(np.array([days * DAY_S])).item()
    people = People.draw(users, len(TOPICS), rng)
    follows = draw_follows(people, edges, rng)
    posts = draw_posts(people, cascades, end_s, rng)
    reposts = draw_reposts(people, follows, posts, end_s, rng)

    user_ids, cascade_ids = _ids("u", users), _ids("c", cascades)
    followers = np.bincount(follows.target, minlength=users)
    tables = [
        _events(
            "post",
            wall_time(posts.time_s),
            cascade_id=cascade_ids,
            user_id=user_ids[posts.author],
            followers=followers[posts.author],
            text=pl.Series(draw_texts(posts.topic, rng), dtype=pl.String),
        ),
        _events(
            "follow",
            rng.uniform(*FOLLOWING_S, edges),
            user_id=user_ids[follows.follower],
            target_user_id=user_ids[follows.target],
        ),
        _events(
            "repost",
            wall_time(reposts.time_s),
            cascade_id=cascade_ids[reposts.cascade],
            user_id=user_ids[reposts.user],
            parent_user_id=user_ids[reposts.parent],
            followers=followers[reposts.user],
        ),
    ]
    return pl.concat(tables, how="diagonal").select(COLUMNS).sort("time", maintain_order=True)


def _check(users: int, edges: int, cascades: int, seed: int, days: float) -> None:
    if users < 1:
        raise Mistake(f"A network needs at least 1 user, not {users:,}.")
    most = users * (users - 1)
    if not 0 <= edges <= most:
        raise Mistake(f"With {users:,} users, edges must be from 0 to {most:,}, not {edges:,}.")
    if cascades < 0:
        raise Mistake(f"The number of cascades must be 0 or more, not {cascades:,}.")
    if seed < 0:
        raise Mistake(f"The seed must be 0 or more, not {seed}.")
    if not 0 < days <= MOST_DAYS:
        raise Mistake(f"The number of days must be above 0 and at most {MOST_DAYS:,}, not {days:g}.")


def _ids(prefix: str, count: int) -> pl.Series:
    return prefix + pl.int_range(count, eager=True).cast(pl.String)


def _events(kind: str, time_s: Floats, **columns: pl.Series | Ints) -> pl.DataFrame:
    time = np.round(START.timestamp() + time_s, 3)
    return pl.DataFrame({"time": time, **columns}).with_columns(type=pl.lit(kind))
