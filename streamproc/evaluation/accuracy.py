"""How far the forecasts of one window are from the final sizes."""

from collections.abc import Mapping
from math import ceil, nan
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.special import logit

from streamproc.arrays import Floats, Mask

WRONG = 0.5  # the relative error above which WP counts a forecast
BREAKOUT_SHARE = 0.1
APE_QUANTILES = {"ape_25": 0.25, "median_ape": 0.5, "ape_75": 0.75, "ape_95": 0.95}
MARGINS = logit(np.linspace(0.005, 0.995, 100)) / logit(0.9)  # equally likely, where `high` is at 1
RESAMPLES = 1000


class Sizes(NamedTuple):
    """A supercritical forecast's sizes are NaN. Means leave it out, and ranks take it as infinite."""

    observed: Floats
    predicted: Floats
    low: Floats
    high: Floats
    final: Floats

    @classmethod
    def of(cls, forecasts: pl.DataFrame) -> Self:
        columns = pl.col("observed_size", "predicted_size", "low", "high", "final_size")
        return cls(*forecasts.select(columns.cast(pl.Float64)).to_numpy().T)

    def relative(self, sizes: Floats) -> Floats:
        errors: Floats = np.abs(sizes - self.final) / np.maximum(self.final, 1)
        return errors

    def log_growth(self, sizes: Floats) -> Floats:
        growths: Floats = np.log2(np.maximum(sizes - self.observed, 0) + 1)
        return growths

    def cautious(self) -> Floats:
        """The point of least expected MRSE, E[1/size] / E[1/size^2].

        log(growth + 1) is taken as half a logistic distribution on each side of the forecast.
        """
        low, middle, high = (self.log_growth(each)[:, None] for each in (self.low, self.predicted, self.high))
        growths = middle + MARGINS * np.where(MARGINS < 0, middle - low, high - middle)
        inverses = 1 / (self.observed[:, None] + 2 ** np.maximum(growths, 0) - 1)
        points: Floats = inverses.mean(axis=1) / (inverses**2).mean(axis=1)
        return points

    def losses(self) -> dict[str, Floats]:
        """The metrics that are means, before the mean is taken."""
        return {
            "msle": (self.log_growth(self.predicted) - self.log_growth(self.final)) ** 2,
            "mrse": self.relative(self.predicted) ** 2,
            "cautious_mrse": self.relative(self.cautious()) ** 2,
            "mape": self.relative(self.predicted),
        }


def accuracy(sizes: Sizes, hot_size: int) -> dict[str, float]:
    observed, predicted, low, high, final = sizes
    sized, pending = ~np.isnan(predicted), observed < hot_size
    ranked = np.where(sized, predicted, np.inf)
    errors = sizes.relative(ranked)
    with np.errstate(invalid="ignore"):  # between two infinite errors
        quantiles = {name: float(np.quantile(errors, share)) for name, share in APE_QUANTILES.items()}
    return {
        "forecasts": len(final),
        "null_forecasts": int((~sized).sum()),
        **{name: mean(losses[sized]) for name, losses in sizes.losses().items()},
        "median_rse": float(np.median(errors**2)),
        "wp": mean(errors > WRONG),
        **quantiles,
        "interval_coverage": mean(((low <= final) & (final <= high))[sized]),
        "breakout_coverage": breakout_coverage(ranked, final),
        "breakout_ap": average_precision(ranked[pending], final[pending] >= hot_size),
    }


def mean(values: Floats | Mask) -> float:
    return float(values.mean()) if len(values) else nan


def breakout_coverage(predicted: Floats, final: Floats) -> float:
    """The share of the true top tenth that is in the predicted top tenth."""
    count = ceil(len(final) * BREAKOUT_SHARE)
    chosen, true = (np.argsort(-each, kind="stable")[:count] for each in (predicted, final))
    return mean(np.isin(true, chosen))


def average_precision(scores: Floats, hot: Mask) -> float:
    """The mean, over the hot cascades, of the precision among all that score as high."""
    found, taken = (len(each) - np.searchsorted(np.sort(each), scores[hot]) for each in (scores[hot], scores))
    return mean(found / taken)


def intervals(models: Mapping[str, Sizes], seed: int) -> dict[str, dict[str, float]]:
    """95% bootstrap intervals of each mean, and of its gap to the best model's on the same cascades."""
    found: dict[str, dict[str, float]] = {name: {} for name in models}
    by_model = [sizes.losses() for sizes in models.values()]
    for metric in by_model[0]:
        losses = np.array([each[metric] for each in by_model])
        best = losses[np.nan_to_num(losses.mean(axis=1), nan=np.inf).argmin()]  # of those with no nulls
        for prefix, values in (metric, losses), (f"{metric}_gap", losses - best):
            for name, (low, high) in zip(models, _bootstrap(values, seed).tolist(), strict=True):
                found[name] |= {f"{prefix}_low": low, f"{prefix}_high": high}
    return found


def _bootstrap(values: Floats, seed: int) -> Floats:
    """[models, cascades] -> [models, (low, high)]."""
    random, count = np.random.default_rng(seed), values.shape[1]
    known, values = (~np.isnan(values)).astype(np.float64), np.nan_to_num(values)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    with np.errstate(invalid="ignore"):
        means = [values @ times / (known @ times) for times in draws]
    return np.quantile(means, [0.025, 0.975], axis=0).T
