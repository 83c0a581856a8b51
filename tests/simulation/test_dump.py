import numpy as np
import polars as pl
import pytest

from streamproc.errors import Mistake
from streamproc.simulation import simulate

TINY = {"users": 50, "edges": 400, "cascades": 200, "seed": 0}


@pytest.fixture(scope="module")
def dump():
    return simulate(users=500, edges=8_000, cascades=3_000, seed=0)


def test_a_seed_gives_one_dump():
    assert simulate(**TINY).equals(simulate(**TINY))
    assert not simulate(**TINY).equals(simulate(**TINY | {"seed": 1}))


def test_events_are_in_time_order_to_the_millisecond(dump):
    assert dump["time"].is_sorted()
    assert np.array_equal(dump["time"], dump["time"].to_numpy().round(3))
    assert dump.filter(type="follow")["time"].max() < dump.filter(type="post")["time"].min()


@pytest.mark.parametrize(
    ("users", "edges", "cascades"),
    [(1, 0, 0), (1, 0, 5), (2, 1, 9), (40, 40 * 39, 99), (900, 7, 99), (300, 5_000, 0)],
)
def test_counts_and_columns_are_exact_at_any_density(dump, users, edges, cascades):
    events = simulate(users, edges, cascades, seed=0)
    follows = events.filter(type="follow")
    assert len(follows) == follows.n_unique(["user_id", "target_user_id"]) == edges
    assert not (follows["user_id"] == follows["target_user_id"]).any()
    assert len(events.filter(type="post")) == events["cascade_id"].drop_nulls().n_unique() == cascades
    assert events.schema == dump.schema


def test_a_user_shares_a_post_once_and_after_someone_they_follow(dump):
    shares, reposts = dump.filter(pl.col("type") != "follow"), dump.filter(type="repost")
    assert shares.n_unique(["cascade_id", "user_id"]) == len(shares)

    parents = shares.select("cascade_id", parent_user_id="user_id", parent_time="time")
    follows = dump.filter(type="follow").select("user_id", parent_user_id="target_user_id")
    traced = reposts.join(parents, on=["cascade_id", "parent_user_id"]).join(follows, on=follows.columns)
    assert len(traced.filter(pl.col("parent_time") < pl.col("time"))) == len(reposts) > 0


def test_follower_counts_are_the_graphs(dump):
    counts = dump.filter(type="follow").group_by(user_id="target_user_id").len()
    shares = dump.filter(pl.col("type") != "follow").join(counts, on="user_id", how="left")
    assert shares["followers"].to_list() == shares["len"].fill_null(0).to_list()


@pytest.mark.parametrize("days", [0.25, 2, 30])
def test_the_stream_lasts_the_days_asked_for(days):
    times = simulate(**TINY, days=days).filter(pl.col("type") != "follow")["time"]
    assert 0.9 * days <= (times.max() - times.min()) / 86_400 <= days


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"users": 0}, "1 user"),
        ({"edges": -1}, "edges"),
        ({"edges": 50 * 49 + 1}, "2,450"),
        ({"cascades": -1}, "cascades"),
        ({"seed": -1}, "seed"),
        ({"days": 0}, "days"),
        ({"days": float("nan")}, "days"),
        ({"days": 10_000}, "days"),
    ],
)
def test_impossible_arguments_are_named(wrong, named):
    with pytest.raises(Mistake, match=named):
        simulate(**TINY | wrong)
