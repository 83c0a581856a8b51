"""How good a model's alerts and probabilities are, beside a threshold on the count so far."""

from math import nan
from typing import NamedTuple

import numpy as np
import polars as pl

from streamproc.evaluation.accuracy import mean

BINS = 5


class Warnings(NamedTuple):
    """What a rule achieves, before cascades are hot."""

    precision: float
    recall: float  # of all the hot cascades
    early_recall: float  # the share warned of while under half the hot size
    lead_s: float  # the median time from a true warning to the hot size
    per_day: float  # with the alerts of the cascades that get hot unwarned


class Chances:
    """One model's forecasts of the cascades that were not yet hot."""

    def __init__(self, forecasts: pl.DataFrame, hot_size: int, hot_cascades: int, days: float) -> None:
        self._hot_size, self._hot_cascades, self._days = hot_size, hot_cascades, days
        self._table = (
            forecasts.filter(pl.col("hot_s").is_null() | (pl.col("hot_s") > pl.col("window_s")))
            .with_columns(hot=pl.col("final_size") >= hot_size, lead_s=pl.col("hot_s") - pl.col("window_s"))
            .sort("window_s", "cascade")
        )

    def warnings(self, column: str, threshold: float) -> Warnings:
        """A cascade is warned of at the first window where the column reaches the threshold."""
        warned = self._table.filter(pl.col(column) >= threshold).unique("cascade", keep="first")
        right, hot = warned.filter("hot"), self._hot_cascades
        early = right.filter(pl.col("observed_size") < self._hot_size / 2)
        return Warnings(
            precision=mean(warned["hot"].to_numpy()),
            recall=len(right) / hot if hot else nan,
            early_recall=len(early) / hot if hot else nan,
            lead_s=float(np.median(right["lead_s"].to_numpy())) if len(right) else nan,
            per_day=(len(warned) - len(right) + hot) / self._days,
        )

    def count_for(self, precision: float) -> int:
        """The least count that is as precise a threshold, or else the hot size."""
        peaks = self._table.group_by("cascade").agg(count=pl.max("observed_size"), hot=pl.first("hot"))
        counts = peaks.group_by("count").agg(pl.sum("hot"), pl.len()).sort("count", descending=True)
        precisions = counts["hot"].to_numpy().cumsum() / counts["len"].to_numpy().cumsum()
        return int(counts["count"].to_numpy()[precisions >= precision].min(initial=self._hot_size))

    def calibration(self) -> list[tuple[float, float]]:
        """The mean probability and the share that got hot, in bins of equal count."""
        table = self._table.sort("hot_probability", maintain_order=True)
        rows = table.select("hot_probability", pl.col("hot").cast(pl.Float64)).to_numpy()
        return [(mean(part[:, 0]), mean(part[:, 1])) for part in np.array_split(rows, BINS) if len(part)]

    def metrics(self, alert_probability: float) -> dict[str, float]:
        ours = self.warnings("hot_probability", alert_probability)
        count = self.count_for(ours.precision)
        theirs = self.warnings("observed_size", count)
        return {
            **{f"alert_{name}": value for name, value in ours._asdict().items()},
            "count_threshold": count,
            **{f"count_{name}": value for name, value in theirs._asdict().items()},
            "calibration_error": mean(np.array([abs(said - was) for said, was in self.calibration()])),
        }
