import numpy as np
import pytest

from streamproc.models.interface import Observation
from streamproc.models.untrained import untrained

HOUR_S, DAY_S, YEAR_S = 3_600.0, 86_400.0, 365 * 86_400.0


def observation(shares_of_window, window_s=HOUR_S):
    ages_s = np.append(0, shares_of_window) * window_s
    count = len(ages_s)
    users, followers = [f"u{index}" for index in range(count)], np.full(count, np.nan)
    return Observation(
        "c", "", 0, window_s, users, ages_s, followers, np.full(count, -1), np.empty((count, 0))
    )


def predict(*observations, horizon_s=DAY_S):
    return untrained(horizon_s).predict(observations, None, hot_size=100)


def test_recent_reposts_promise_more_than_early_ones():
    steady = np.linspace(0.02, 1, 50)
    forecast = predict(observation(steady**8), observation(steady), observation(steady ** (1 / 8)))
    assert (np.diff(forecast.size) > 10).all()
    assert (np.diff(forecast.hot_probability) > 0).all()


def test_a_cascade_that_stopped_long_ago_barely_grows():
    assert predict(observation(np.linspace(0, 0.01, 500))).size == pytest.approx([500], abs=1)


def test_growth_starts_at_the_window_and_levels_off():
    steady = observation(np.linspace(0.05, 1, 20))
    sizes = [predict(steady, horizon_s=each).size[0] for each in (HOUR_S, DAY_S, 10 * YEAR_S, 100 * YEAR_S)]
    assert 20 == sizes[0] < sizes[1] < sizes[2] < sizes[3] < 1.1 * sizes[2]


@pytest.mark.parametrize(("window_s", "horizon_s"), [(1, 60), (60, 5 * YEAR_S), (YEAR_S, 5 * YEAR_S)])
@pytest.mark.parametrize("shares", [[], [0] * 5, [1] * 5, np.linspace(0, 1, 10_000)])
def test_forecasts_are_usable_on_any_time_scale(shares, window_s, horizon_s):
    forecast = predict(observation(shares, window_s), horizon_s=horizon_s)
    assert np.isfinite(forecast).all()
    assert forecast.low < forecast.size < forecast.high
    assert forecast.size >= len(shares)


def test_a_forecast_ignores_the_rest_of_its_batch():
    batch = [observation([0.1, 0.9], 600), observation([]), observation([0.5] * 9, 5_400)]
    assert np.array(predict(*batch)) == pytest.approx(np.hstack([predict(each) for each in batch]))
