"""Trains models on one replay of a dump's past, and tests them on one replay of the whole."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import structlog

from streamproc.errors import Mistake, NotApplicable
from streamproc.evaluation.exam import Exam
from streamproc.evaluation.results import Entry, Evaluation
from streamproc.evaluation.split import PAST_ENDS, Method, at_random, by_time
from streamproc.formats.dump import Dump
from streamproc.models import catalog, folder, serving
from streamproc.models.interface import Model, Progress, Tuning
from streamproc.replay import run_stages
from streamproc.rules import Rules
from streamproc.settings import Settings
from streamproc.training import Classroom, plan_of

log = structlog.get_logger()


def evaluate(
    dump: Dump,
    models: Sequence[str | Path] = catalog.SHORTLIST,
    settings: Settings | None = None,
    split: Method = "time",
    seed: int = 0,
    tuning: Tuning | None = None,
    step: Callable[[str], Progress] = lambda _: lambda _: None,
) -> Evaluation:
    """Each of `models` is a name, a trained folder or `all`. The paper's PEG models read `tuning`."""
    dump, settings, names = dump.without_partial(), settings or Settings.read(), _names(models)
    if split not in get_args(Method):
        raise Mistake(f"the split {split!r} is neither time nor random")
    if tuning and not set(names) & set(catalog.TUNABLE):
        raise Mistake(f"none of these models reads tuned settings: they are for {', '.join(catalog.TUNABLE)}")
    folders = [name for name in names if name not in catalog.NAMES]
    rules, ready = _load(folders, settings)
    parts = by_time(dump, rules.horizon_ms) if split == "time" else at_random(dump, rules.horizon_ms, seed)

    plan = plan_of(rules, settings.device, seed, tuning)
    trainers = {
        name: catalog.trainable(name).trainer(name, plan) for name in names if name in catalog.TRAINABLE
    }
    classroom = Classroom(trainers, rules, hidden=parts.test)
    if trainers or not settings.hot_size:
        classroom.watch(parts.past, step("Replaying the past"), PAST_ENDS[split])
    not_applicable = {}
    for name in names:
        try:
            if name in trainers:
                ready[name] = classroom.fit(name, step(f"Training {name}"), parts.validation)
            elif name in catalog.READY:
                ready[name] = catalog.ready(name).untrained(plan.horizon_s)
        except NotApplicable as reason:
            not_applicable[name] = str(reason)
    if not ready:
        raise Mistake("; ".join(f"{name} is not applicable: {why}" for name, why in not_applicable.items()))

    rules = replace(rules, hot_size=settings.hot_size or classroom.usual_hot_size())
    exam = Exam({name: ready[name] for name in names if name in ready}, rules, parts.test)
    deque(run_stages(dump, rules, lambda _: exam, Counter(), step("Testing")), maxlen=0)
    cascades = exam.cascades()
    forecasts = exam.forecasts().join(cascades, on="cascade", maintain_order="left")
    if forecasts.is_empty():
        raise Mistake(f"no test cascade has {rules.min_observed} reposts within a window: use longer windows")
    entries = {
        name: Entry(classroom.cpu_s[name], 1000 * each.cpu_s / each.forecasts, each.topics)
        for name, each in exam.candidates.items()
    }
    return Evaluation(
        rules=rules,
        split=split,
        seed=seed,
        learned_from=len(classroom.sizes),
        days=parts.days,
        entries=entries,
        not_applicable=not_applicable,
        folders=folders,
        cascades=cascades,
        forecasts=forecasts,
        largest=exam.largest,
    )


def _names(models: Sequence[str | Path]) -> list[str]:
    names = [name for each in models for name in (catalog.NAMES if each == "all" else [str(each)])]
    for name in names or [""]:
        if name not in catalog.NAMES and not (name and Path(name).is_dir()):
            raise Mistake(
                f"the model {name!r} is neither a folder nor one of all, {', '.join(catalog.NAMES)}"
            )
        if name in catalog.NAMES and (Path(name) / folder.CARD).is_file():
            log.warning(f"{name} is read as a model's name. For the trained folder, give ./{name}")
    return list(dict.fromkeys(names))


def _load(folders: list[str], settings: Settings) -> tuple[Rules, dict[str, Model]]:
    """Where the settings are silent, the first folder brings the windows and the horizon for all."""
    models = {}
    for name in folders:
        _, models[name], rules, _ = serving.choose(settings.model_copy(update={"model": name}))
        settings = settings.model_copy(update={"windows": rules.windows_ms, "horizon": rules.horizon_ms})
    return Rules.of(settings), models
