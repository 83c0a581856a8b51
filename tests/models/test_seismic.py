from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.integrate import quad

from streamproc.errors import Mistake
from streamproc.models import seismic
from streamproc.models.interface import Labels, Observation, Plan

DATA = Path(__file__).parents[3] / "shared" / "data"
HOUR_S, DAY_S = 3_600.0, 86_400.0


def observation(ages_s, followers, window_s=HOUR_S):
    count = len(ages_s)
    users, followers = [f"u{index}" for index in range(count)], np.full(count, followers, dtype=float)
    ages_s = np.array(ages_s, dtype=float)
    return Observation(
        "c", "", 0, window_s, users, ages_s, followers, np.full(count, -1), np.empty((count, 0))
    )


def predict(*observations, model=None):
    return (model or seismic.untrained(DAY_S)).predict(observations, None, hot_size=1_000)


def random_observations(count, window_s=HOUR_S):
    rng = np.random.default_rng(0)
    ages = (np.append(0, np.sort(rng.uniform(0, window_s, size))) for size in rng.integers(5, 60, count))
    return [observation(each, rng.integers(500, 5_000, len(each)), window_s) for each in ages]


def train(observations, final, validated):
    observed, window_s = np.array([(each.size, each.window_s) for each in observations]).T
    trainer = seismic.trainer("seismic", Plan(tuple(np.unique(window_s).tolist()), DAY_S))
    trainer.watch(observations[:7], None)
    trainer.watch(observations[7:], None)
    cascade = np.arange(len(observations))
    labels = Labels(cascade, window_s, observed, final, ~validated, validated, {})
    return trainer.fit(labels, progress=lambda share: None)


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the public research data")
def test_matches_the_authors_package():
    cascades = pl.read_parquet(DATA / "seismic.parquet").partition_by("cascade_id", as_dict=True)
    expected = pl.read_csv(DATA / "seismic-expected.csv", schema_overrides={"predicted_size": pl.Float64})
    observations = []
    for cascade_id, window_s in expected.select("cascade_id", "window_s").iter_rows():
        events = cascades[cascade_id,].with_columns(age_s=(pl.col("time") - pl.col("time").min()).round(3))
        seen = events.filter(pl.col("age_s") <= window_s)
        observations.append(observation(seen["age_s"], seen["followers"], float(window_s)))
    assert predict(*observations).size == pytest.approx(expected["predicted_size"].to_numpy(), rel=1e-5)


@pytest.mark.parametrize(
    ("ages_s", "width_s"),
    [
        ([0, 50, 1_900, 2_500, 3_000, 3_400, 3_590], 1_800),
        ([0, 50, 100, 400, 900, 2_500, 3_000, 3_600], 3_550),
        ([0, 700, 3_000], 3_600),
    ],
    ids=["half the window", "back to the sixth event", "back to the post"],
)
def test_matches_numerical_integration(ages_s, width_s):
    def memory(delay_s):
        return 0.0006265725 * max(delay_s / 300, 1) ** -1.2314843

    def kernel(time_s):
        return max(1 - (HOUR_S - time_s) / width_s, 0)

    def exposure(age_s):
        return quad(lambda time_s: kernel(time_s) * memory(time_s - age_s), age_s, HOUR_S)[0]

    followers = 1_000 + 500 * np.arange(len(ages_s))
    p = sum(kernel(age) for age in ages_s[1:] if age < HOUR_S) / (followers @ [*map(exposure, ages_s)])
    unseen = followers @ [1 - quad(memory, 0, HOUR_S - age)[0] for age in ages_s]
    size = len(ages_s) - 1 + p * unseen / (1 - 100 * p)
    assert predict(observation(ages_s, followers)).size == pytest.approx([size], rel=1e-5)


def test_many_reposts_from_few_followers_are_supercritical():
    forecast = predict(observation(np.linspace(0, HOUR_S, 50), 3))
    assert (forecast.size, forecast.hot_probability) == (np.inf, 1)


@pytest.mark.parametrize("followers", [np.nan, 0, [3] + [np.nan] * 49])
def test_missing_follower_counts_give_a_finite_forecast(followers):
    forecast = predict(observation(np.linspace(0, HOUR_S, 50), followers))
    assert 49 < forecast.size < 1_000
    assert forecast.hot_probability < 0.5


def test_a_forecast_ignores_the_rest_of_its_batch():
    batch = [*random_observations(3), observation([0, 5], np.nan), observation([0], 9, 600.0)]
    assert np.array(predict(*batch)) == pytest.approx(np.hstack([predict(each) for each in batch]))


def test_training_fits_each_window_and_measures_its_spread_on_validation():
    observations = random_observations(100, 600.0) + random_observations(100)
    observed = np.array([each.size for each in observations])
    growth = (predict(*observations).size - observed) * np.repeat([10, 0.1], 100)
    validated = np.arange(200) % 2 == 0
    model = train(observations, observed + growth * np.where(validated, 3, 1), validated)

    forecast = predict(*observations, model=model)
    assert forecast.size - observed == pytest.approx(growth, rel=0.01)
    assert (forecast.low - observed)[:100] == pytest.approx(3 * growth[:100], rel=0.05)


def test_a_saved_model_forecasts_the_same(tmp_path):
    observations = random_observations(30)
    model = train(observations, np.full(30, 80.0), validated=np.zeros(30, dtype=bool))
    model.save(tmp_path)
    loaded = seismic.load("seismic", tmp_path, "cpu")
    assert np.array_equal(predict(*observations, model=loaded), predict(*observations, model=model))


@pytest.mark.parametrize("content", [None, "{", '{"by_window_s": 3}'])
def test_a_damaged_model_is_a_mistake(tmp_path, content):
    if content:
        (tmp_path / seismic.FILE).write_text(content)
    with pytest.raises(Mistake, match="damaged"):
        seismic.load("seismic", tmp_path, "cpu")
