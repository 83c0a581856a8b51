from math import nan

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

from streamproc.evaluation.accuracy import Sizes, accuracy, average_precision, intervals
from streamproc.evaluation.alerting import Chances


def sizes_of(observed, predicted, final):
    observed, predicted, final = np.array(np.broadcast_arrays(observed, predicted, final), float)
    return Sizes(observed, predicted, np.maximum(predicted - 2, observed), predicted + 2, final)


def test_errors_of_a_worked_example():
    found = accuracy(sizes_of(5, [12, 8, 36], [12, 20, 20]), hot_size=20)
    expected = {"msle": (0 + 4 + 1) / 3, "mrse": (0.36 + 0.64) / 3, "median_rse": 0.36, "mape": 1.4 / 3}
    expected |= {"median_ape": 0.6, "wp": 2 / 3, "interval_coverage": 1 / 3, "breakout_ap": (1 + 2 / 3) / 2}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_supercritical_forecast_is_counted_wrong_ranked_first_and_left_out_of_means():
    found = accuracy(sizes_of(5, [10, 10, nan], [10, 10, 50]), hot_size=20)
    assert (found["null_forecasts"], found["mrse"], found["breakout_coverage"]) == (1, 0, 1)
    assert found["wp"] == pytest.approx(1 / 3)


def test_average_precision_agrees_with_scikit_learn_under_ties():
    scores, noise = np.random.default_rng(0).integers(0, 8, (2, 200))
    hot = scores + noise > 9
    assert average_precision(scores, hot) == pytest.approx(average_precision_score(hot, scores))


def test_the_cautious_point_has_the_least_mrse_when_the_distribution_is_right():
    final = 10 + np.expm1(np.random.default_rng(0).logistic(4, 0.5, 20_000).clip(0))
    low, median, high = np.quantile(final, [[0.1], [0.5], [0.9]])
    [point] = Sizes(np.array([10.0]), median, low, high, median).cautious()
    assert point == pytest.approx((1 / final).sum() / (1 / final**2).sum(), rel=0.03)


def test_the_bootstrap_tells_a_real_gap_from_noise():
    random = np.random.default_rng(0)
    final = 100 + random.integers(0, 100, 200)
    errors = random.normal(0, 5, 200)
    guesses = {"best": errors, "twin": 1.001 * random.permutation(errors), "worse": 1.05 * errors}
    found = intervals(
        {name: sizes_of(5, final * (1 + each / 100), final) for name, each in guesses.items()}, 0
    )
    assert found["twin"]["mrse_gap_low"] < 0 < found["twin"]["mrse_gap_high"]
    assert found["worse"]["mrse_low"] < found["best"]["mrse_high"]
    assert found["worse"]["mrse_gap_low"] > 0  # only pairing the cascades can show it


@pytest.fixture
def chances():
    rows = [
        (0, 600, 10, 0.9, 200, 1600),  # warned early
        (0, 1200, 70, 0.9, 200, 1600),
        (1, 600, 20, 0.1, 150, 4200),
        (1, 1200, 60, 0.6, 150, 4200),  # warned, past half the hot size
        (2, 600, 120, 1.0, 500, 300),  # hot already
        (3, 600, 30, 0.2, 50, None),
        (3, 1200, 40, 0.1, 50, None),
        (4, 600, 45, 0.7, 60, None),  # a false alarm
    ]
    names = ["cascade", "window_s", "observed_size", "hot_probability", "final_size", "hot_s"]
    return Chances(pl.DataFrame(rows, names, orient="row"), hot_size=100, hot_cascades=4, days=2)


def test_a_cascade_is_warned_of_once_and_only_before_it_is_hot(chances):
    assert chances.warnings("hot_probability", 0.5) == pytest.approx((2 / 3, 2 / 4, 1 / 4, 2000, 5 / 2))


def test_the_count_rule_takes_the_least_threshold_that_is_as_precise(chances):
    found = chances.metrics(0.5)
    assert (found["count_threshold"], found["count_early_recall"], found["count_lead_s"]) == (45, 0, 1700)
    assert chances.count_for(1) == 60


def test_calibration_error_is_the_mean_gap_over_bins_of_equal_count():
    said, hot = np.repeat([0.1, 0.3, 0.5, 0.7, 0.9], 2), np.array([0, 0, 0, 1, 0, 1, 1, 1, 1, 1])
    table = pl.DataFrame({"cascade": range(10), "hot_probability": said, "final_size": 100 * hot})
    table = table.with_columns(window_s=600, observed_size=5, hot_s=900)
    found = Chances(table, hot_size=100, hot_cascades=6, days=1).metrics(0.5)
    assert found["calibration_error"] == pytest.approx((0.1 + 0.2 + 0 + 0.3 + 0.1) / 5)
