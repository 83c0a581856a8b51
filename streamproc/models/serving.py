"""Chooses the model to serve, and the rules to serve it by."""

from math import nan
from pathlib import Path
from typing import NamedTuple

import structlog

from streamproc.durations import spell
from streamproc.errors import Mistake
from streamproc.models import catalog, folder
from streamproc.models.interface import Model
from streamproc.rules import Rules
from streamproc.settings import EVEN_ODDS, Settings

log = structlog.get_logger()


class Forecaster(NamedTuple):
    name: str
    model: Model
    rules: Rules
    alerts_per_day: float = nan


def choose(settings: Settings) -> Forecaster:
    choice = settings.model or "untrained"
    if (Path(choice) / folder.CARD).is_file() or (Path(choice).is_dir() and choice not in catalog.READY):
        return trained(*folder.load(Path(choice), settings.device), settings)
    if choice in catalog.READY:
        rules = Rules.of(settings)
        log.info(f"No trained model is given: using `{choice}`, with a hot size of {rules.hot_size}")
        return Forecaster(choice, catalog.ready(choice).untrained(rules.horizon_ms / 1000), rules)
    if choice in catalog.TRAINABLE:
        raise Mistake(
            f"{choice} needs training: run `streamproc train DUMP --model {choice} --out MODEL_DIR`"
        )
    raise Mistake(f"the model {choice!r} is neither a folder nor one of {', '.join(catalog.READY)}")


def trained(card: folder.Card, model: Model, settings: Settings) -> Forecaster:
    if strange := [window for window in settings.windows or () if window not in card.windows_ms]:
        raise Mistake(
            f"the model can't serve the window {spell(*strange)}: it learned {spell(*card.windows_ms)}"
        )
    if settings.horizon is not None and settings.horizon != card.horizon_ms:
        wanted, learned = spell(settings.horizon), spell(card.horizon_ms)
        raise Mistake(f"the model can't serve the horizon {wanted}: it learned {learned}")
    rules = Rules.of(settings, card.windows_ms, card.horizon_ms, card.hot_size)
    expected = rules.hot_size == card.hot_size and rules.alert_probability >= EVEN_ODDS
    return Forecaster(card.name, model, rules, card.alerts_per_day if expected else nan)
