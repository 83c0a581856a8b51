"""What every model in the catalog must do. Each is trained once, on the first days of one dump."""

import json
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from streamproc.formats.dump import read_dump, write_dump
from streamproc.models import catalog, folder, serving
from streamproc.models.interface import Model
from streamproc.replay import serve
from streamproc.settings import Settings
from streamproc.simulation import simulate
from streamproc.stages.stage import Topic
from streamproc.training import train

DAY_S = 86_400
TRAINING_DAYS, DAYS, CUT_DAYS = 7, 14, 2.43
SETTINGS = Settings(windows="10m,90m", device="cpu")
SIZES = ["predicted_size", "low", "high", "hot_probability"]


class Spy(Model):
    """Serves a model, and keeps what it was shown."""

    def __init__(self, model):
        self.model, self.observations = model, []

    def predict(self, observations, network, hot_size):
        self.observations, self.network = self.observations + list(observations), network
        return self.model.predict(observations, network, hot_size)

    def save(self, folder):
        raise NotImplementedError


class Trial(NamedTuple):
    card: folder.Card
    model: Model
    forecasts: pl.DataFrame
    observations: list
    network: object

    def predict(self, observations, model=None):
        return np.array((model or self.model).predict(observations, self.network, self.card.hot_size))


def forecasts_of(card, model, dump):
    outputs = serve(dump, serving.trained(card, model, SETTINGS), Counter(), lambda _: None)
    lines = [json.loads(output.value) for output in outputs if output.topic is Topic.FORECASTS]
    return pl.DataFrame(lines, infer_schema_length=None)


def msle(size, observed, final):
    return np.mean(np.log2((size - observed + 1) / (final - observed + 1)) ** 2)


def mrse(size, observed, final):
    return np.mean((size / final - 1) ** 2)


@pytest.fixture(scope="module")
def events():
    events = simulate(users=1000, edges=16_000, cascades=12_000, seed=1, days=DAYS)
    return events.with_columns(day=(pl.col("time") - pl.col("time").min()) / DAY_S)


@pytest.fixture(scope="module")
def dumps(events, tmp_path_factory):
    def until(day):
        write_dump(events.filter(pl.col("day") < day).drop("day"), path)
        return read_dump(path)

    path = tmp_path_factory.mktemp("contract") / "dump.parquet"
    return {day: until(day) for day in (CUT_DAYS, TRAINING_DAYS, DAYS)}


@pytest.fixture(scope="module")
def finals(events):
    posts = events.filter(pl.col("day") < DAYS - 1, type="post").select("cascade_id", posted="day")
    reposts = events.filter(type="repost").join(posts, on="cascade_id")
    in_time = reposts.filter(pl.col("day") - pl.col("posted") <= 1)
    return in_time.group_by("cascade_id", "posted").agg(final=pl.col("user_id").n_unique())


@pytest.fixture(scope="module", params=catalog.TRAINABLE)
def trial(request, dumps):
    card, model, *_ = train(dumps[TRAINING_DAYS], request.param, SETTINGS, lambda _: lambda _: None)
    spy = Spy(model)
    return Trial(card, model, forecasts_of(card, spy, dumps[DAYS]), spy.observations[-40:], spy.network)


def test_it_learns(trial, finals):
    """It beats the best constant growth and a blind doubling in MSLE, or the best constant multiple in MRSE.

    Either will do, since some models are fitted for one error and some for the other.
    """
    table = trial.forecasts.drop_nulls(SIZES).join(finals, on="cascade_id")
    observed, final, past = pl.col("observed_size"), pl.col("final"), pl.col("posted") < TRAINING_DAYS - 1
    growth, share = (final - observed + 1).log().filter(past), (observed / final).filter(past)
    table = table.with_columns(
        constant=observed - 1 + growth.mean().exp().over("window_s"),
        doubled=2 * observed,
        multiple=observed * (share.sum() / (share**2).sum()).over("window_s"),
    ).filter(pl.col("posted") > TRAINING_DAYS)

    def share_of(metric, *rivals):
        own, *others = (
            metric(*table.select(each, observed, final).to_numpy().T) for each in (SIZES[0], *rivals)
        )
        return own / min(others)

    assert min(share_of(msle, "constant", "doubled"), share_of(mrse, "multiple")) < 0.98


def test_it_serves_every_window_with_finite_sizes(trial):
    assert set(trial.forecasts["window_s"]) == {600, 5400}
    sized = trial.forecasts.drop_nulls(SIZES)
    assert len(sized) >= len(trial.forecasts) * (0.95 if trial.card.name == "seismic" else 1)


def test_a_batch_equals_single_forecasts(trial):
    single = np.hstack([trial.predict([each]) for each in trial.observations])
    assert trial.predict(trial.observations) == pytest.approx(single, rel=1e-5, abs=1e-5)


def test_a_saved_model_holds_no_code_and_says_the_same(trial, tmp_path):
    folder.save(tmp_path, trial.card, trial.model)
    card, loaded = folder.load(tmp_path, "cpu")
    assert {path.suffix for path in tmp_path.iterdir()} <= {".json", ".txt", ".safetensors"}
    assert card == trial.card
    assert trial.predict(trial.observations, loaded) == pytest.approx(trial.predict(trial.observations), 1e-5)


def test_cutting_the_dump_changes_no_earlier_forecast(trial, dumps):
    cut, key = dumps[CUT_DAYS], ["cascade_id", "window_s"]
    early, whole = (
        each.filter(pl.col("time") <= cut.end / 1000).sort(key)
        for each in (forecasts_of(trial.card, trial.model, cut), trial.forecasts)
    )
    assert len(early) > 50
    assert early[key].equals(whole[key])
    assert early[SIZES].to_numpy() == pytest.approx(whole[SIZES].to_numpy(), rel=1e-5, abs=1e-5, nan_ok=True)
