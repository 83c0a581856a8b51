import numpy as np
import polars as pl
import pytest

from streamproc.simulation import simulate
from streamproc.simulation.follows import draw_follows
from streamproc.simulation.people import People
from streamproc.simulation.rhythm import DAY_S, busy_time, wall_time

TOPIC = pl.col("text").str.extract(r"#(\w+)").alias("topic")


@pytest.fixture(scope="module")
def dump():
    return simulate(users=2_000, edges=40_000, cascades=20_000, seed=0)


@pytest.fixture(scope="module")
def reposts(dump):
    posts = dump.filter(type="post").select("cascade_id", TOPIC, posted="time")
    reposts = dump.filter(type="repost").join(posts, on="cascade_id", maintain_order="left")
    return reposts.with_columns(age_s=pl.col("time") - pl.col("posted"))


@pytest.mark.parametrize(("users", "edges"), [(500, 8_000), (2_000, 200_000), (20_000, 200_000)])
def test_most_posts_die_and_a_few_break_out_at_any_size(users, edges):
    cascades = 5_000
    sizes = simulate(users, edges, cascades, seed=1).filter(type="repost")["cascade_id"].unique_counts()
    assert len(sizes) < cascades / 2
    assert 0.03 < (sizes >= 5).sum() / cascades < 0.15
    assert 20 * sizes.median() < sizes.max() < users / 3


def test_a_few_users_have_most_of_the_fame(dump):
    followers = dump.filter(type="follow")["target_user_id"].unique_counts()
    assert followers.max() > 20 * followers.median()


def test_users_mostly_follow_their_own_community():
    rng = np.random.default_rng(0)
    people = People.draw(2_000, 12, rng)
    follows = draw_follows(people, 20_000, rng)
    assert np.mean(people.community[follows.target] == people.community[follows.follower]) > 0.6


def test_users_mostly_repost_their_two_favourite_topics(reposts):
    counts = reposts.group_by("user_id", "topic").len().filter(pl.col("len").sum().over("user_id") >= 30)
    favourites = counts.group_by("user_id").agg(pl.col("len").top_k(2).sum())
    assert favourites["len"].sum() / counts["len"].sum() > 0.6


def test_favourite_topics_change_over_months():
    people = People.draw(1_000, 12, np.random.default_rng(0))
    first, next_day, months_on = (
        people.liking(np.arange(1_000)[:, None], np.arange(12), np.array(days * DAY_S)).argmax(axis=1)
        for days in (0, 1, 90)
    )
    assert np.mean(first != next_day) < 0.02 < 0.1 < np.mean(first != months_on)


def test_reactions_take_from_seconds_to_days(reposts):
    assert reposts["age_s"].quantile(0.02) < 60
    assert reposts["age_s"].quantile(0.99) > DAY_S


@pytest.mark.parametrize("kind", ["post", "repost"])
def test_evenings_are_busier_than_dawns(dump, kind):
    by_hour = np.bincount((dump.filter(type=kind)["time"] % DAY_S // 3_600).cast(int))
    assert by_hour[16:22].sum() > 2.5 * by_hour[3:9].sum()


def test_wall_time_undoes_busy_time():
    wall_s = np.linspace(0, 3 * DAY_S, 1_001)
    assert wall_time(busy_time(wall_s)) == pytest.approx(wall_s, abs=0.1)
