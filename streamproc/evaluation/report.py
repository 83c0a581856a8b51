"""Writes an evaluation's files."""

from collections import Counter, defaultdict
from pathlib import Path

import msgspec
import polars as pl

from streamproc.evaluation import tables
from streamproc.evaluation.accuracy import Sizes
from streamproc.evaluation.charts import Charts
from streamproc.evaluation.pages import write_page
from streamproc.evaluation.results import Evaluation
from streamproc.evaluation.story import story
from streamproc.files import staged_folder

MISSES_SHOWN, TOPICS_SHOWN, WORDS_SHOWN = 10, 8, 6


def write_report(evaluation: Evaluation, out: Path) -> None:
    """`metrics.json`, `report.html`, and the test forecasts as `forecasts.parquet`."""
    with staged_folder(out) as stage:
        (stage / "metrics.json").write_bytes(msgspec.json.format(msgspec.json.encode(_metrics(evaluation))))
        evaluation.forecasts.drop("cascade", "text").write_parquet(stage / "forecasts.parquet")
        _write_html(evaluation, stage / "report.html")


def _metrics(evaluation: Evaluation) -> dict[str, dict[str, object]]:
    """Figures that are not finite are written as null."""
    reasons = {
        name: {window_s: {"not_applicable": reason} for window_s in evaluation.windows_s}
        for name, reason in evaluation.not_applicable.items()
    }
    return {
        name: {f"{window_s:.15g}": scores for window_s, scores in windows.items()}
        for name, windows in (evaluation.metrics | reasons).items()
    }


def commonest_topics(named: Counter[tuple[str, ...]]) -> list[tuple[list[str], int]]:
    """Alerts that lead with the same word share a topic: its commonest words, and how many they are."""
    topics: dict[str, Counter[str]] = defaultdict(Counter)
    for words, alerts in named.items():
        topics[words[0]].update(dict.fromkeys(words, alerts))
    leads = sorted(topics, key=lambda lead: -topics[lead][lead])[:TOPICS_SHOWN]
    return [
        ([word for word, _ in topics[lead].most_common(WORDS_SHOWN)], topics[lead][lead]) for lead in leads
    ]


def _write_html(evaluation: Evaluation, path: Path) -> None:
    charts, first_s = Charts(evaluation), evaluation.windows_s[0]
    best = evaluation.at(charts.names[0], first_s)
    misses = best.with_columns(error=pl.Series(Sizes.of(best).losses()["msle"])).drop_nans("error")
    stories = [
        (
            evaluation.cascades.row(row, named=True),
            story(outcome, evaluation.forecasts.filter(cascade=row), charts),
        )
        for row, outcome in evaluation.largest
    ]
    write_page(
        path,
        "report.html",
        evaluation=evaluation,
        tables=tables,
        charts=charts,
        topics={
            name: commonest_topics(entry.topics) for name, entry in evaluation.entries.items() if entry.topics
        },
        misses=misses.sort("error", descending=True).head(MISSES_SHOWN).to_dicts(),
        stories=stories,
    )
