"""The metrics as rows of text, for the terminal and for the report."""

from collections.abc import Callable
from math import isfinite
from typing import NamedTuple

from streamproc.delivery.wording import span
from streamproc.durations import spell
from streamproc.evaluation.results import Evaluation, Scores

Format = Callable[[float], str]
ERROR, SHARE, COUNT, AMOUNT = "{:.3f}".format, "{:.0%}".format, "{:,.0f}".format, "{:,.1f}".format
TIED = "*"
LEGEND = (
    f"{TIED} marks the least mean error, and those that a 95% bootstrap interval can't tell from it.",
    "Cautious MRSE is that of the point in each forecast's distribution that minimises MRSE.",
)

ERRORS: dict[str, tuple[str, Format]] = {
    "msle": ("MSLE", ERROR),
    "mrse": ("MRSE", ERROR),
    "cautious_mrse": ("Cautious MRSE", ERROR),
    "median_rse": ("mRSE", ERROR),
    "mape": ("MAPE", ERROR),
    "wp": ("WP", SHARE),
    "median_ape": ("Median APE", SHARE),
    "interval_coverage": ("In interval", SHARE),
}
DETAILS: dict[str, tuple[str, Format]] = {
    "msle_low": ("MSLE from", ERROR),
    "msle_high": ("MSLE to", ERROR),
    "null_forecasts": ("Null", COUNT),
    "ape_25": ("APE 25%", SHARE),
    "ape_75": ("APE 75%", SHARE),
    "ape_95": ("APE 95%", SHARE),
    "breakout_coverage": ("Breakout coverage", SHARE),
    "training_cpu_s": ("Training, CPU s", AMOUNT),
    "prediction_cpu_ms": ("A forecast, CPU ms", "{:.2f}".format),
}
ALERTS: dict[str, tuple[str, Format]] = {
    "alert_precision": ("Precision", SHARE),
    "alert_recall": ("Recall", SHARE),
    "alert_early_recall": ("Early", SHARE),
    "alert_lead_s": ("Lead", span),
    "count_threshold": ("Count rule", COUNT),
    "count_early_recall": ("Its early", SHARE),
    "count_lead_s": ("Its lead", span),
    "calibration_error": ("ECE", ERROR),
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def errors(evaluation: Evaluation) -> list[Table]:
    return [_table(evaluation, "Errors at", each, ERRORS) for each in evaluation.windows_s]


def details(evaluation: Evaluation) -> list[Table]:
    return [_table(evaluation, "More at", each, DETAILS) for each in evaluation.windows_s]


def alerts(evaluation: Evaluation) -> Table:
    title = f"Alerts at a probability of {evaluation.rules.alert_probability:g}, over the windows up to"
    return _table(evaluation, title, evaluation.windows_s[-1], ALERTS)


def spelled(window_s: float) -> str:
    return spell(round(window_s * 1000))


def _table(
    evaluation: Evaluation, title: str, window_s: float, columns: dict[str, tuple[str, Format]]
) -> Table:
    rows = []
    for name in evaluation.ranking(window_s):
        scores = evaluation.metrics[name][window_s]
        rows.append([name, *(_cell(scores, metric, show) for metric, (_, show) in columns.items())])
    return Table(f"{title} {spelled(window_s)}", ["Model", *(name for name, _ in columns.values())], rows)


def _cell(scores: Scores, metric: str, show: Format) -> str:
    if not isfinite(scores[metric]):
        return "-"
    tied = not scores["null_forecasts"] and scores.get(f"{metric}_gap_low", 1) <= 0
    return TIED * tied + show(scores[metric])
