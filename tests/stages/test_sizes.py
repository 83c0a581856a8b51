import pytest

from streamproc.metrics import Metric
from tests.pipeline import T0, Pipeline, event, post, repost, reposts, unrepost


@pytest.fixture
def pipeline():
    return Pipeline(windows="1m,2m", horizon="1h", min_observed=1, hot_size=1000)


def test_a_size_counts_each_user_once_and_never_the_author(pipeline):
    pipeline.send(post(), repost(1, "a"), repost(2, "a"), repost(3, "author"), repost(61, "b")).end(200)
    assert pipeline.sizes == [(60, 1), (120, 2)]


def test_a_window_holds_all_events_of_its_last_millisecond(pipeline):
    pipeline.send(post(), repost(60, "a"), repost(60, "b"), repost(60.001, "c")).end(200)
    assert pipeline.sizes == [(60, 2), (120, 3)]
    assert [forecast["time"] for forecast in pipeline.forecasts] == [T0 + 60, T0 + 120]


def test_only_windows_that_see_enough_reposts_get_a_forecast():
    pipeline = Pipeline(windows="1m,2m,3m", min_observed=2)
    pipeline.send(post(), repost(1, "a"), repost(100, "b"), unrepost(150, "a")).end(200)
    assert pipeline.sizes == [(120, 2)]


def test_a_users_latest_word_stands(pipeline):
    pipeline.send(post(), repost(1, "a"), repost(2, "b"), unrepost(3, "b"), repost(70, "b")).end(200)
    assert pipeline.sizes == [(60, 1), (120, 2)]


def test_a_repeated_repost_cannot_undo_an_unrepost(pipeline):
    pipeline.send(post(), repost(1, "a"), repost(2, "b"), unrepost(3, "b")).reach(70)
    assert pipeline.send(repost(2, "b")).end(200).sizes == [(60, 1), (120, 1)]


def test_a_repost_just_before_its_post_has_age_zero():
    pipeline = Pipeline(windows="1m", min_observed=1, hot_size=1)
    pipeline.send(repost(-10.001, "too early"), repost(-10, "a"), post()).end(100)
    assert pipeline.sizes == [(60, 1)]
    assert [(alert["time"], alert["window_s"]) for alert in pipeline.alerts] == [(T0, 0)]
    assert pipeline.counts[Metric.ORPHAN_REPOSTS] == 1


def test_reposts_without_an_open_post_make_no_cascade(pipeline):
    pipeline.send(post(), repost(1, "a", "unseen"), repost(3600.001, "a")).end(4000)
    assert pipeline.forecasts == []
    assert pipeline.counts[Metric.ORPHAN_REPOSTS] == 2


def test_the_outcome_is_the_size_at_the_horizon(pipeline):
    pipeline.send(post(), repost(1, "a"), repost(3600, "b"), repost(3601, "c")).end(3601)
    (outcome,) = pipeline.outcomes
    assert (outcome["final_size"], outcome["time"], outcome["hot"]) == (2, T0 + 3600, False)
    assert [each | {"user_id": "author", "text": None} for each in outcome["forecasts"]] == pipeline.forecasts


def test_a_dumps_end_closes_windows_but_gives_no_outcome(pipeline):
    pipeline.send(post(), repost(1, "a")).end(1)
    assert pipeline.sizes == [(60, 1), (120, 1)]
    pipeline.reach(10_000)
    assert (len(pipeline.forecasts), pipeline.outcomes) == (2, [])


def test_an_old_dumps_end_leaves_live_windows_open(pipeline):
    pipeline.send(post(), repost(1, "a")).reach(30).end(5)
    assert pipeline.forecasts == []


def test_a_deleted_post_gets_nothing_more_and_cannot_come_back():
    pipeline = Pipeline(windows="1m", horizon="1h", min_observed=1, hot_size=3)
    pipeline.send(post(), repost(1, "a"), event("delete", 2, cascade_id="c")).reach(10)
    pipeline.send(post(), *reposts(5, age_s=20)).end(5000)
    assert (pipeline.forecasts, pipeline.alerts, pipeline.outcomes) == ([], [], [])


def test_a_restart_with_other_windows_keeps_the_open_cascades(pipeline):
    pipeline.send(post(), repost(1, "a")).reach(70)
    pipeline.restart(windows="30s,90s", horizon="1h", min_observed=1).send(repost(85, "b")).end(4000)
    assert pipeline.sizes == [(60, 1), (90, 2)]
    assert [
        (each["window_s"], each["observed_size"]) for each in pipeline.outcomes[0]["forecasts"]
    ] == pipeline.sizes
