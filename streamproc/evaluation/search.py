"""Searches PEG's settings with Optuna, on the validation cascades of a dump's past."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import msgspec
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState
from plotly.graph_objects import Figure

from peg_core.shape import SHAPES
from streamproc.errors import Mistake
from streamproc.evaluation.pages import write_page
from streamproc.evaluation.split import PAST_ENDS, by_time
from streamproc.files import staged_folder
from streamproc.formats.dump import Dump
from streamproc.models import catalog, tuned
from streamproc.models.interface import Progress, Tuning
from streamproc.models.peg.trainer import PegTrainer
from streamproc.rules import Rules
from streamproc.settings import Settings
from streamproc.state.network import HISTORY_LENGTH
from streamproc.training import Classroom, plan_of

JOURNAL, SETTINGS, PAGE = "trials.log", "settings.json", "tuning.html"
MOST_LAYERS = 3
RANDOM_TRIALS = 5  # before the sampler starts to follow the results
SPACE: dict[str, tuple[str, BaseDistribution]] = {
    "topics": ("K: topics", IntDistribution(2, 16)),
    "layers": ("L: layers", IntDistribution(1, MOST_LAYERS)),
    "session": ("τ: short-term length", IntDistribution(1, HISTORY_LENGTH)),
    "topic_weight": ("λ: weight of the topic loss", FloatDistribution(1e-3, 1, log=True)),
    "learning_rate": ("Learning rate", FloatDistribution(1e-4, 3e-2, log=True)),
}


class Found(NamedTuple):
    tuning: Tuning
    error: float  # validation MRSE
    default_error: float
    trials: int


def tune(
    dump: Dump,
    name: str,
    settings: Settings,
    out: Path,
    budget_s: float,
    most_trials: int | None = None,
    seed: int = 0,
    step: Callable[[str], Progress] = lambda _: lambda _: None,
) -> Found:
    """Add trials to those in `out`. The first has the default settings, and runs whatever the budget."""
    if name not in catalog.TUNABLE:
        raise Mistake(f"no model named {name!r} can be tuned: choose from {', '.join(catalog.TUNABLE)}")
    deadline, dump, rules = monotonic() + budget_s, dump.without_partial(), Rules.of(settings)
    task = [name, len(dump), dump.start, dump.end, *rules.windows_ms, rules.horizon_ms, rules.min_observed]
    trainer = PegTrainer(plan_of(rules, settings.device, seed, Tuning(layers=MOST_LAYERS)), SHAPES[name])
    past, study = by_time(dump, rules.horizon_ms).past, _open(out, task, seed)
    classroom = Classroom({name: trainer}, rules)
    classroom.watch(past, step("Replaying the past"), PAST_ENDS["time"])
    labels, done = classroom.labels(name), _complete(study)

    def attempt(trial: optuna.Trial) -> float:
        progress = step(f"Trial {len(done) + 1}")

        def within_budget(share: float) -> None:
            progress(share)
            if done and monotonic() > deadline:
                raise optuna.TrialPruned

        return trainer.attempt(Tuning(**trial.params), labels, within_budget)[1]

    if not done:
        study.enqueue_trial(msgspec.structs.asdict(Tuning()))
    while not done or (monotonic() < deadline and (most_trials is None or len(done) < most_trials)):
        trial = study.ask({setting: values for setting, (_, values) in SPACE.items()})
        try:
            done.append(study.tell(trial, attempt(trial)))
        except optuna.TrialPruned:
            study.tell(trial, state=TrialState.PRUNED)
    return _write(study, name, out)


def _open(out: Path, task: list[object], seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    out.mkdir(parents=True, exist_ok=True)
    storage = JournalStorage(JournalFileBackend(str(out / JOURNAL)))
    study = optuna.create_study(storage=storage, study_name="tune", load_if_exists=True)
    if study.trials and study.user_attrs["task"] != task:
        raise Mistake(f"{out} holds a search of another model, dump, windows or horizon: use a new folder")
    study.set_user_attr("task", task)
    # With the first seed again, a resumed search would repeat its random trials.
    study.sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed + len(study.trials))
    return study


def _complete(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(states=[TrialState.COMPLETE])


def _write(study: optuna.Study, name: str, out: Path) -> Found:
    trials, best = _complete(study), Tuning(**study.best_params)
    errors, figures = [trial.values[0] for trial in trials], []
    for setting, (title, values) in SPACE.items():
        figure = Figure().add_scatter(x=[each.params[setting] for each in trials], y=errors, mode="markers")
        figure.add_scatter(x=[getattr(best, setting)], y=[min(errors)], marker={"symbol": "star", "size": 14})
        axis = {"type": "log"} if isinstance(values, FloatDistribution) else {"dtick": 1}
        figure.update_xaxes(title=title, **axis).update_yaxes(title="Validation MRSE")
        figures.append(figure.update_layout(showlegend=False))
    with staged_folder(out) as stage:
        tuned.save(stage / SETTINGS, best)
        write_page(stage / PAGE, "tuning.html", name=name, trials=len(trials), figures=figures)
    return Found(best, min(errors), errors[0], len(trials))
