"""The whole job in a minute: simulate, train on the first days, and replay."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import polars as pl
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from streamproc.cli.display import steps
from streamproc.delivery.wording import clock, outlook, span
from streamproc.formats.dump import Dump, read_dump, write_dump
from streamproc.messages.results import Alert, Outcome
from streamproc.models import catalog, serving
from streamproc.replay import serve
from streamproc.settings import Settings
from streamproc.simulation import simulate
from streamproc.stages.stage import Topic
from streamproc.training import train

USERS, EDGES, POSTS, DAYS = 2000, 40_000, 20_000, 7
UNSEEN_S = 2 * 86_400
ALERTS_SHOWN = 20


def run(seed: int) -> None:
    settings = Settings.read()
    with steps() as step:
        step(f"Simulating {USERS:,} users for {DAYS} days")
        events = simulate(USERS, EDGES, POSTS, seed, DAYS)
        cut_s = events["time"][-1] - UNSEEN_S
        trained = train(_dump(events.filter(pl.col("time") < cut_s)), catalog.DEFAULT, settings, step, seed)
        forecaster = serving.trained(trained.card, trained.model, settings)
        outputs = list(serve(_dump(events), forecaster, Counter(), step("Forecasting")))
    outcomes = (
        msgspec.json.decode(out.value, type=Outcome) for out in outputs if out.topic is Topic.OUTCOMES
    )
    finals = {outcome.cascade_id: outcome.final_size for outcome in outcomes}
    alerts = (msgspec.json.decode(out.value, type=Alert) for out in outputs if out.topic is Topic.ALERTS)
    unseen = [
        alert for alert in alerts if alert.time - alert.window_s >= cut_s and alert.cascade_id in finals
    ]
    _show(unseen, finals, forecaster.rules.hot_size)


def _dump(events: pl.DataFrame) -> Dump:
    with TemporaryDirectory() as folder:
        write_dump(events, path := Path(folder, "events.parquet"))
        return read_dump(path)


def _show(alerts: list[Alert], finals: dict[str, int], hot_size: int) -> None:
    numbers = (
        Column(title, justify="right", no_wrap=True) for title in ("Age", "Seen", "Forecast (80%)", "Final")
    )
    table = Table(
        Column("Alert", no_wrap=True), *numbers, Column("Post", no_wrap=True, ratio=1), box=None, expand=True
    )
    table.title = "Alerts on posts that the model has never seen"
    for alert in alerts[:ALERTS_SHOWN]:
        sizes = str(alert.observed_size), outlook(alert), str(finals[alert.cascade_id])
        table.add_row(clock(alert.time)[5:16], span(alert.window_s), *sizes, Text(alert.text or ""))
    Console().print(table)
    early = [alert for alert in alerts if alert.trigger == "forecast"]
    right = sum(finals[alert.cascade_id] >= hot_size for alert in early)
    print(f"\n{len(alerts)} alerts, where hot means {hot_size} reposts.", end=" ")
    print(f"{len(early)} came before that size, and {right} of those reached it.")
