"""Trains a model on what the stages show it of a dump."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container
from dataclasses import replace
from math import ceil
from time import process_time
from typing import NamedTuple

import numpy as np

from streamproc.durations import spell
from streamproc.errors import Mistake
from streamproc.formats.dump import Dump
from streamproc.messages.events import Kind
from streamproc.models import catalog
from streamproc.models.folder import Card
from streamproc.models.interface import Labels, Model, Plan, Progress, Trainer, Tuning
from streamproc.replay import run_stages
from streamproc.rules import Rules
from streamproc.settings import Settings
from streamproc.stages.reports import Report
from streamproc.stages.stage import Output
from streamproc.state.network import Network

LEAST_CASCADES = 30
VALIDATION_SHARE = 0.2
HOT_QUANTILE = 0.9
NEVER_HOT = 2**62

Key = tuple[int, str]
"""A cascade: when it was posted, and its id."""


class Trained(NamedTuple):
    card: Card
    model: Model
    cascades: int


class Classroom:
    """The desk that shows each trainer the jobs of its ages and sizes, and notes how their cascades end."""

    def __init__(self, trainers: dict[str, Trainer], rules: Rules, hidden: Container[Key] = ()) -> None:
        self.trainers, self._rules, self._hidden = trainers, rules, hidden
        self._ages_ms = {name: {round(age * 1000) for age in each.ages_s} for name, each in trainers.items()}
        self._least = {name: each.least_observed for name, each in trainers.items()}
        self._jobs: list[tuple[Key, int, int]] = []  # cascade, age, size
        self._watched: set[Key] = set()
        self._reposters: dict[Key, list[str]] = {}
        self.final_sizes: Counter[int] = Counter()  # of all cascades, even those with no job
        self.sizes: dict[Key, int] = {}  # of those that would have got a forecast, oldest first
        self.cpu_s: dict[str, float] = defaultdict(float)  # that each trainer has taken

    def watch(self, dump: Dump, progress: Progress, end: str = "the dump ends") -> None:
        rules = self._rules
        ages_ms = tuple(sorted(set(rules.windows_ms).union(*self._ages_ms.values())))
        least = min([rules.min_observed, *self._least.values()])
        watching = replace(rules, windows_ms=ages_ms, min_observed=least, hot_size=NEVER_HOT)
        deque(run_stages(dump, watching, lambda _: self, Counter(), progress), maxlen=0)
        served = {
            cascade
            for cascade, age_ms, size in self._jobs
            if age_ms in rules.windows_ms and size >= rules.min_observed
        }
        self.sizes = {key: len(self._reposters[key]) for key in sorted(served & self._reposters.keys())}
        if len(self.sizes) < LEAST_CASCADES:
            raise Mistake(
                f"found {len(self.sizes)} cascades to learn from, and need {LEAST_CASCADES}: each must have "
                f"{rules.min_observed} reposts within {spell(rules.windows_ms[-1])}, and be posted at least "
                f"{spell(rules.horizon_ms)} before {end}"
            )

    def handle(self, reports: list[Report], network: Network) -> list[Output]:
        observations = []
        for report in reports:
            if (cascade := (report.posted, report.cascade)) in self._hidden:
                continue
            if report.kind is Kind.JOB:
                observations.append((report.age_ms, report.observation()))
                self._jobs.append((cascade, report.age_ms, report.size))
                self._watched.add(cascade)
            elif report.kind is Kind.OUTCOME:
                self.final_sizes[report.size] += 1
                if cascade in self._watched:
                    self._reposters[cascade] = report.observation().users[1:]
        for name, trainer in self.trainers.items():
            if own := [each for age_ms, each in observations if self._wants(name, age_ms, each.size)]:
                began = process_time()
                trainer.watch(own, network)
                self.cpu_s[name] += process_time() - began
        return []

    def labels(self, name: str, validated: Container[Key] | None = None) -> Labels:
        """Unless told which, the newest cascades are for validation."""
        jobs = [job for job in self._jobs if self._wants(name, *job[1:])]
        numbers = {key: number for number, key in enumerate(sorted({key for key, *_ in jobs}))}
        if validated is None:
            first = list(self.sizes)[-ceil(len(self.sizes) * VALIDATION_SHARE)]
            validated = {key for key in numbers if key >= first}
        reposters = {numbers[key]: users for key, users in self._reposters.items() if key in numbers}
        cascade, age_ms, observed = np.array([(numbers[key], *rest) for key, *rest in jobs]).T
        final = np.array([len(reposters[number]) if number in reposters else np.nan for number in cascade])
        known, held = ~np.isnan(final), np.array([key in validated for key, *_ in jobs])
        return Labels(
            cascade, age_ms / 1000, observed.astype(float), final, known & ~held, known & held, reposters
        )

    def fit(self, name: str, progress: Progress, validated: Container[Key] | None = None) -> Model:
        """The trainer then leaves, and frees what it kept."""
        began = process_time()
        model = self.trainers.pop(name).fit(self.labels(name, validated), progress)
        self.cpu_s[name] += process_time() - began
        return model

    def usual_hot_size(self) -> int:
        return max(ceil(np.quantile(list(self.sizes.values()), HOT_QUANTILE)), 1)

    def _wants(self, name: str, age_ms: int, size: int) -> bool:
        return age_ms in self._ages_ms[name] and size >= self._least[name]


def plan_of(rules: Rules, device: str, seed: int, tuning: Tuning | None = None) -> Plan:
    windows_s = tuple(window / 1000 for window in rules.windows_ms)
    return Plan(windows_s, rules.horizon_ms / 1000, device, seed, tuning or Tuning(), rules.min_observed)


def train(
    dump: Dump,
    name: str,
    settings: Settings,
    step: Callable[[str], Progress],
    seed: int = 0,
    tuning: Tuning | None = None,
) -> Trained:
    """`step` announces each part of the work, and returns what to tell of its progress."""
    dump, rules = dump.without_partial(), Rules.of(settings)
    plan = plan_of(rules, settings.device, seed, tuning)
    classroom = Classroom({name: catalog.trainable(name).trainer(name, plan)}, rules)
    if tuning and name not in catalog.TUNABLE:
        raise Mistake(f"{name} reads no tuned settings: they are for {', '.join(catalog.TUNABLE)}")
    classroom.watch(dump, step("Replaying"))
    model = classroom.fit(name, step(f"Training {name}"))

    sizes, hot_size = classroom.sizes, settings.hot_size or classroom.usual_hot_size()
    hot = sum(count for size, count in classroom.final_sizes.items() if size >= hot_size)
    days = max(dump.end - rules.horizon_ms - min(sizes)[0], 1) / 86_400_000
    return Trained(Card(name, rules.windows_ms, rules.horizon_ms, hot_size, hot / days), model, len(sizes))
