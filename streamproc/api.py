"""The main commands, for notebooks and scripts.

Keyword `settings` are the `STREAMPROC_*` variables in lower case, and override them: `windows="10m,90m"`.
A wrong file or setting raises `Mistake`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import structlog

from streamproc import training
from streamproc.delivery import sources
from streamproc.errors import Mistake
from streamproc.formats.dump import Dump, read_dump
from streamproc.formats.request import Request
from streamproc.messages.results import Alert, DeadLetter, Forecast, Outcome
from streamproc.metrics import Metric
from streamproc.models import catalog, folder, serving
from streamproc.models.interface import Progress
from streamproc.replay import serve
from streamproc.settings import Settings

if TYPE_CHECKING:
    from streamproc.evaluation.results import Evaluation
    from streamproc.evaluation.split import Method

__all__ = [
    "Alert",
    "Forecast",
    "Mistake",
    "Outcome",
    "Replayed",
    "Request",
    "evaluate",
    "replay",
    "subscribe",
    "train",
]

Place = str | PathLike[str]
log = structlog.get_logger()


@dataclass(frozen=True)
class Replayed:
    forecasts: list[Forecast]
    alerts: list[Alert]
    outcomes: list[Outcome]
    dead_letters: list[DeadLetter]
    counts: Counter[Metric]


def train(
    dump: Place | Request, out: Place, model: str = catalog.DEFAULT, seed: int = 0, **settings: object
) -> folder.Card:
    """Write a model folder, and return what the model brings."""
    chosen = Settings.read(**settings)
    trained = training.train(_read(dump), model, chosen, _unseen, seed)
    folder.save(Path(out), trained.card, trained.model)
    return trained.card


def replay(dump: Place | Request, model: Place | None = None, **settings: object) -> Replayed:
    forecaster = serving.choose(Settings.read(model=model and str(model), **settings))
    counts: Counter[Metric] = Counter()
    outputs = list(serve(_read(dump), forecaster, counts, _unseen("Replaying")))

    def of(kind: type[sources.R]) -> list[sources.R]:
        return [
            msgspec.json.decode(out.value, type=kind) for out in outputs if out.topic is sources.TOPICS[kind]
        ]

    return Replayed(of(Forecast), of(Alert), of(Outcome), of(DeadLetter), counts)


def evaluate(
    dump: Place | Request,
    models: Sequence[str | Path] = catalog.SHORTLIST,
    split: "Method" = "time",
    seed: int = 0,
    **settings: object,
) -> "Evaluation":
    """Its `metrics` are by model and window, and its `forecasts` are a Polars table."""
    from streamproc.evaluation import comparison

    models = [name.strip() for name in models.split(",")] if isinstance(models, str) else models
    return comparison.evaluate(_read(dump), models, Settings.read(**settings), split, seed)


def subscribe(from_now: bool = False, follow: bool = True, **settings: object) -> Iterator[Alert]:
    """The committed alerts. Unless `follow` is set, they end at the topic's present end."""
    return sources.subscribe(Settings.read(**settings), Alert, from_now, follow)


def _read(dump: Place | Request) -> Dump:
    request = dump if isinstance(dump, Request) else Request([Path(dump)])
    try:
        events = read_dump(replace(request, paths=list(map(Path, request.paths))))
    except OSError as error:
        raise Mistake(str(error)) from None
    for note in events.notes:
        log.info(note)
    if events.rejected:
        log.warning("Some lines were rejected", lines=len(events.rejected), first=events.rejected[0].reason)
    return events


def _unseen(_: str) -> Progress:
    return lambda _: None
