"""Trains a model on what the stages show it of a dump."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from streamproc.durations import spell
from streamproc.errors import Mistake
from streamproc.formats.dump import Dump
from streamproc.messages.events import Kind
from streamproc.models import catalog
from streamproc.models.folder import Card
from streamproc.models.interface import Labels, Model, Plan, Progress, Trainer
from streamproc.replay import run_stages
from streamproc.rules import Rules
from streamproc.settings import Settings
from streamproc.stages.predictor import Report
from streamproc.stages.stage import Output
from streamproc.state.network import Network

LEAST_CASCADES = 30
VALIDATION_SHARE = 0.2
HOT_QUANTILE = 0.9
NEVER_HOT = 2**62


class Trained(NamedTuple):
    card: Card
    model: Model
    cascades: int


class Classroom:
    """The desk that shows a trainer each job, and notes how its cascade ends."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._jobs: list[tuple[tuple[int, str], int, int]] = []  # cascade, age, size
        self._watched: set[tuple[int, str]] = set()
        self._reposters: dict[tuple[int, str], list[str]] = {}
        self.final_sizes: Counter[int] = Counter()  # of all cascades, even those with no job

    def handle(self, reports: list[Report], network: Network) -> list[Output]:
        observations = []
        for event, observation in reports:
            if growth := event.growth:
                cascade = growth.posted, event.cascade
                if observation:
                    observations.append(observation)
                    self._jobs.append((cascade, growth.age_ms, observation.size))
                    self._watched.add(cascade)
                elif event.kind is Kind.OUTCOME:
                    self.final_sizes[len(growth.shares)] += 1
                    if cascade in self._watched:
                        self._reposters[cascade] = [share.user for share in growth.shares]
        if observations:
            self._trainer.watch(observations, network)
        return []

    def forecast_cascades(self, windows_ms: tuple[int, ...]) -> dict[tuple[int, str], int]:
        """The final sizes of the cascades that would have got a forecast, oldest first."""
        served = {cascade for cascade, age_ms, _ in self._jobs if age_ms in windows_ms}
        return {cascade: len(self._reposters[cascade]) for cascade in sorted(served & self._reposters.keys())}

    def labels(self, first_validated: tuple[int, str]) -> Labels:
        numbers = {cascade: number for number, cascade in enumerate(sorted(self._watched))}
        reposters = {numbers[cascade]: users for cascade, users in self._reposters.items()}
        cascade, age_ms, observed = np.array([(numbers[key], *rest) for key, *rest in self._jobs]).T
        final = np.array([len(reposters[number]) if number in reposters else np.nan for number in cascade])
        known, new = ~np.isnan(final), cascade >= numbers[first_validated]
        return Labels(
            cascade, age_ms / 1000, observed.astype(float), final, known & ~new, known & new, reposters
        )


def train(
    dump: Dump, name: str, settings: Settings, step: Callable[[str], Progress], seed: int = 0
) -> Trained:
    """`step` announces each part of the work, and returns what to tell of its progress."""
    dump, rules = dump.without_partial(), Rules.of(settings)
    windows_s = tuple(window / 1000 for window in rules.windows_ms)
    trainer: Trainer = catalog.trainable(name).trainer(
        name, Plan(windows_s, rules.horizon_ms / 1000, settings.device, seed)
    )
    classroom = Classroom(trainer)
    ages_ms = tuple(sorted({round(age * 1000) for age in trainer.ages_s}))
    watching = replace(rules, windows_ms=ages_ms, hot_size=NEVER_HOT)
    deque(run_stages(dump, watching, lambda _: classroom, Counter(), step("Replaying")), maxlen=0)

    sizes = classroom.forecast_cascades(rules.windows_ms)
    if len(sizes) < LEAST_CASCADES:
        raise Mistake(
            f"found {len(sizes)} cascades to learn from, and need {LEAST_CASCADES}: each must have "
            f"{rules.min_observed} reposts within {spell(rules.windows_ms[-1])}, and be posted at least "
            f"{spell(rules.horizon_ms)} before the dump ends"
        )
    first_validated = list(sizes)[-ceil(len(sizes) * VALIDATION_SHARE)]
    model = trainer.fit(classroom.labels(first_validated), step(f"Training {name}"))

    hot_size = settings.hot_size or max(ceil(np.quantile(list(sizes.values()), HOT_QUANTILE)), 1)
    hot = sum(count for size, count in classroom.final_sizes.items() if size >= hot_size)
    days = max(dump.end - rules.horizon_ms - min(sizes)[0], 1) / 86_400_000
    return Trained(Card(name, rules.windows_ms, rules.horizon_ms, hot_size, hot / days), model, len(sizes))
