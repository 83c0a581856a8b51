import numpy as np
import pytest

from streamproc.metrics import Metric
from streamproc.models.interface import Model, Prediction
from streamproc.models.serving import Forecaster
from streamproc.rules import Rules
from streamproc.settings import Settings
from tests.pipeline import T0, Pipeline, post, repost, reposts, unrepost


class Scripted(Model):
    """Says what the test tells it, by window."""

    def __init__(self, script):
        self.script = script

    def predict(self, observations, network, hot_size):
        return Prediction(*np.array([self.script[each.window_s] for each in observations], dtype=float).T)

    def save(self, folder):
        raise NotImplementedError


def scripted(script, hot_size=50):
    settings = Settings.read(
        windows=",".join(f"{window}s" for window in script), horizon="1h", hot_size=hot_size
    )
    return Pipeline(forecaster=Forecaster("scripted", Scripted(script), Rules.of(settings)))


def test_the_first_likely_window_alerts_and_no_later_one():
    pipeline = scripted({60: (9, 6, 20, 0.49), 120: (60, 20, 90, 0.5), 180: (80, 60, 99, 0.9)})
    pipeline.send(post(text="Volcano erupts"), *reposts(5), *reposts(60, age_s=500)).end(600)
    (alert,) = pipeline.alerts
    assert alert.items() >= pipeline.forecasts[1].items()
    assert (alert["trigger"], alert["user_id"], alert["text"]) == ("forecast", "author", "Volcano erupts")
    assert alert["topic_words"] == ["volcano", "erupts"]


def test_a_cascade_that_turns_hot_unforeseen_alerts_at_that_repost():
    pipeline = scripted({60: (6, 5, 7, 0.0)}, hot_size=7)
    pipeline.send(post(), *reposts(6), repost(2000, "x"), unrepost(2001, "x"), repost(2002, "y")).end(4000)
    (alert,) = pipeline.alerts
    assert (alert["trigger"], alert["time"], alert["window_s"]) == ("observed", T0 + 2000, 2000)
    assert [alert[name] for name in ("observed_size", "predicted_size", "low", "high")] == [
        7,
        None,
        None,
        None,
    ]
    assert alert["hot_probability"] == 1


def test_forecasts_are_made_usable():
    pipeline = scripted({60: (2, 3, 1, -0.1), 120: (9, 12, 20, 1.5)})
    pipeline.send(post(), *reposts(5)).end(200)
    fields = "low", "predicted_size", "high", "hot_probability"
    assert [[each[name] for name in fields] for each in pipeline.forecasts] == [[5, 5, 5, 0], [9, 9, 20, 1]]


def test_a_supercritical_cascade_has_null_sizes_and_is_counted():
    pipeline = scripted({60: (np.inf, np.inf, np.inf, np.nan)}).send(post(), *reposts(5)).end(100)
    assert (pipeline.forecasts[0]["predicted_size"], pipeline.forecasts[0]["hot_probability"]) == (None, 1)
    assert pipeline.counts[Metric.NULL_FORECASTS] == 1


def test_a_model_that_gives_nan_stops_the_stage():
    with pytest.raises(ArithmeticError, match="cascade 'c'"):
        scripted({60: (np.nan, 5, 9, 0.1)}).send(post(), *reposts(5)).end(100)


def test_an_alert_names_the_reposters_who_matter_and_the_pace():
    pipeline = scripted({64: (6, 5, 7, 0.0)}, hot_size=20)
    for number in range(10):
        pipeline.send(post(number, f"old{number}"), *reposts(5, number + 1, f"old{number}"))
    pipeline.send(post(5000), repost(5001, "hub"), repost(5001, "star", followers=9000))
    pipeline.send(*(repost(5064, f"fan{number}", parent_user_id="hub") for number in range(18))).end(5100)
    (alert,) = pipeline.alerts
    assert (alert["key_reposters"], alert["pace"]) == (["hub", "star"], 4)
