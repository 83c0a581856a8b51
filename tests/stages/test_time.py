import pytest

from streamproc.messages.signals import HEADER, HOLD_MS
from streamproc.metrics import Metric
from streamproc.stages.stage import Topic
from tests.pipeline import T0, Pipeline, post, repost, reposts

WALL_MS = T0 * 1000


@pytest.fixture
def pipeline():
    return Pipeline((2, 2, 1), windows="1m,2m", horizon="1h", min_observed=1, hot_size=1000)


def live(pipeline, *events, partition=0):
    for event in events:
        pipeline.send(event, partition=partition, received_ms=round(event["time"] * 1000)).run()
    return pipeline


def test_a_late_repost_counts_from_the_next_window_on(pipeline):
    pipeline.send(post(), repost(1, "a")).reach(70).send(repost(2, "b")).end(200)
    assert pipeline.sizes == [(60, 1), (120, 2)]
    assert pipeline.counts[Metric.LATE_EVENTS] == 1


def test_a_late_post_gets_the_windows_that_are_left(pipeline):
    pipeline.reach(70).send(post(), repost(1, "a"), post(-4000, "ancient"), partition=0).end(200)
    assert pipeline.sizes == [(120, 1)]
    assert pipeline.counts[Metric.EXPIRED_POSTS] == 1


def test_a_partition_far_ahead_waits_for_the_others(pipeline):
    pipeline.send(post(), repost(1, "a"), post(10**6, "later"), partition=0).run()
    assert pipeline.forecasts == []
    assert pipeline.send(repost(2, "b"), partition=1).end(10**6).sizes == [(60, 2), (120, 2)]


def test_an_idle_partition_holds_nothing_back(pipeline):
    live(pipeline, post(), repost(1, "a"), *(post(age, f"c{age}") for age in range(2, 72)))
    assert pipeline.forecasts == []
    assert pipeline.tick(WALL_MS + 71_000, [1]).sizes == [(60, 1)]


def test_the_clock_stops_when_an_idle_partition_is_no_longer_watched(pipeline):
    live(pipeline, post(), repost(1, "a")).tick(WALL_MS + 5000, [1])
    live(pipeline, *(post(age, f"c{age}") for age in range(6, 200)))
    assert pipeline.forecasts == []
    assert live(pipeline, repost(30, "b"), post(199, "x"), partition=1).sizes == [(60, 2), (120, 2)]


def test_a_quiet_stream_closes_its_windows_at_wall_speed(pipeline):
    live(pipeline, post(), repost(1, "a"))
    assert pipeline.tick(WALL_MS + 70_000).forecasts == []
    assert pipeline.tick(WALL_MS + 70_001).sizes == [(60, 1)]


def test_a_running_publisher_is_not_a_quiet_stream(pipeline):
    live(pipeline, post(), repost(1, "a")).signal("hold", T0 + 1, WALL_MS + 1000)
    assert pipeline.tick(WALL_MS + HOLD_MS).forecasts == []
    assert pipeline.tick(WALL_MS + HOLD_MS + 1000).sizes == [(60, 1)]


def test_a_backlog_after_an_outage_has_no_late_events(pipeline):
    for age in range(0, 86_400, 600):
        pipeline.send(post(age, f"c{age}"), partition=0, received_ms=WALL_MS + age * 1000)
        pipeline.send(repost(age + 1, "a", f"c{age}"), partition=1, received_ms=WALL_MS + age * 1000 + 1000)
    pipeline.tick(WALL_MS + 86_400_000, [0]).tick(WALL_MS + 86_400_000)
    assert (len(pipeline.forecasts), pipeline.counts[Metric.LATE_EVENTS]) == (2 * 144, 0)


@pytest.mark.parametrize("forged_s", [T0 + 290, 32_503_680_000, T0 * 1000])
def test_a_forged_date_does_not_move_the_clock(pipeline, forged_s):
    live(pipeline, post(), repost(1, "a"))
    for partition in 0, 1:
        pipeline.send(post(0, "forged") | {"time": forged_s}, partition=partition, received_ms=WALL_MS + 2000)
    assert pipeline.run().forecasts == []
    assert len(pipeline.read(Topic.DEAD_LETTERS)) == (0 if forged_s == T0 + 290 else 2)


def test_warming_fills_the_state_in_silence_and_leaves_windows_open(pipeline):
    for partition in 0, 1:
        signal = {"signal": "hold", "time_ms": WALL_MS, "warm_until_ms": WALL_MS + 5_070_000}
        pipeline.send(signal, partition=partition, headers=(HEADER,))
    pipeline.send(post(0, "old"), *reposts(1000, 1, "old"), post(5000), repost(5001, "a")).reach(5070)
    assert (pipeline.forecasts, pipeline.alerts, pipeline.outcomes) == ([], [], [])
    assert b"records/" in pipeline.state
    assert pipeline.restart().reach(5200).sizes == [(120, 1)]


def test_a_leap_of_the_clock_is_followed_over_several_batches(pipeline, monkeypatch):
    monkeypatch.setattr("streamproc.state.inbox.BATCH_EVENTS", 15)
    for age in range(0, 20_000, 200):
        pipeline.send(post(age, f"c{age}"), repost(age, "a", f"c{age}"), partition=0).run()
    assert 0 < len(pipeline.end(20_000).forecasts) < 200
    for _ in range(20):
        pipeline.tick(0)
    assert (len(pipeline.forecasts), pipeline.counts[Metric.LATE_EVENTS]) == (200, 0)


def test_a_late_event_does_not_set_a_quiet_clock_back(pipeline):
    live(pipeline, post(), repost(1, "a")).tick(WALL_MS + 60_000)
    pipeline.send(repost(2, "b"), partition=0, received_ms=WALL_MS + 61_000).run()
    assert pipeline.tick(WALL_MS + 65_000).tick(WALL_MS + 76_000).sizes == [(60, 2)]


def test_a_late_post_finds_the_reposts_that_came_on_time(pipeline):
    pipeline.send(*reposts(7)).reach(90).send(post()).end(200)
    assert (pipeline.sizes, pipeline.counts[Metric.ORPHAN_REPOSTS]) == ([(120, 7)], 0)


@pytest.mark.parametrize("batches", [1, 2])
def test_a_post_after_a_dumps_end_finds_no_repost_from_before_it(batches):
    pipeline = Pipeline(windows="20s").send(*reposts(5, 99)).signal("end", T0 + 100)
    if batches == 2:
        pipeline.run()
    pipeline.send(post(101), *(repost(102, f"later{n}") for n in range(6))).signal("hold", T0 + 200)
    assert pipeline.run().sizes == [(20, 6)]
