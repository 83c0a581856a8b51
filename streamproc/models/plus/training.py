"""How peg-plus learns: the blend, then PEG's correction of its errors, then the margins of what is left."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from streamproc.arrays import Floats, Ints, Mask
from streamproc.models.interface import Labels, Model, Observation, Plan, Progress, Trainer
from streamproc.models.peg import devices
from streamproc.models.peg.recording import Recording
from streamproc.models.plus.audience import Audience
from streamproc.models.plus.blend import Blend
from streamproc.models.plus.correction import Correction
from streamproc.models.plus.features import Features
from streamproc.models.plus.margins import Margins
from streamproc.models.plus.model import PegPlus
from streamproc.models.plus.wording import Subjects
from streamproc.state.network import Network

AGES = 12
LEAST_OBSERVED = 2
MOST_ROWS = 100_000
MOST_TEXTS = 20_000
FOLDS = 4
LEAST_GAIN = 0.01  # the share of the squared error that PEG must remove to be worth running


class Lessons(NamedTuple):
    """Observations whose final sizes are known."""

    features: Features
    log_growth: Floats
    cascade: Ints

    def take(self, rows: Ints) -> Self:
        return type(self)(self.features.take(rows), self.log_growth[rows], self.cascade[rows])

    def out_of_sample(self, forecast: Callable[[Ints, Ints], Floats]) -> Floats:
        """Join `forecast(learned, held)` over the stretches of time, each held out in turn."""
        cascades, ranks = np.unique(self.cascade, return_inverse=True)
        folds = ranks * FOLDS // len(cascades)
        parts = [
            forecast(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(FOLDS)
        ]
        return np.concatenate(parts)[folds.argsort(kind="stable").argsort()]

    def error(self, medians: Floats) -> float:
        return float(np.mean((np.maximum(medians, 0) - self.log_growth) ** 2))


class PlusTrainer(Trainer):
    def __init__(self, plan: Plan, with_peg: bool) -> None:
        super().__init__(plan)
        self._device = devices.choose(plan.device)
        self._random = np.random.default_rng(plan.seed)
        self._watched: list[Features] = []
        self._recording = Recording(layers=1, seed=plan.seed) if with_peg else None

    @property
    def ages_s(self) -> tuple[float, ...]:
        """A ladder around the windows. Each rung is one more example of how a pace turns into growth."""
        windows_s = np.array(self.plan.windows_s)
        last_s = min(2.2 * windows_s.max(), (windows_s.max() + self.plan.horizon_s) / 2)
        rungs_s = np.geomspace(windows_s.min() / 4, last_s, AGES).round(3)
        spare_s = rungs_s[np.abs(rungs_s[:, None] / windows_s - 1).min(axis=1) > 0.15]
        return tuple(np.union1d(windows_s, spare_s[spare_s > 0]).tolist())

    @property
    def least_observed(self) -> int:
        """Cascades too small to be forecast teach the blend what a slow start leads to."""
        return min(LEAST_OBSERVED, self.plan.min_observed)

    def watch(self, observations: Sequence[Observation], network: Network) -> None:
        self._watched.append(Features.of(observations))
        if self._recording:
            self._recording.add(
                [each for each in observations if each.size >= self.plan.min_observed], network
            )

    def fit(self, labels: Labels, progress: Progress) -> Model:
        """Every step is checked out of sample within the labelled cascades, and then learns from them all.

        Sizes that are not served only fill the room that is left, and only the blend learns from them.
        """
        labelled, served = labels.training | labels.validation, labels.observed >= self.plan.min_observed
        drawn = [self._random.permutation(np.flatnonzero(labelled & part)) for part in (served, ~served)]
        rows = np.sort(np.concatenate(drawn)[:MOST_ROWS])
        log_growth = np.log1p(np.maximum(labels.final - labels.observed, 0))
        lessons = Lessons(Features.join(self._watched), log_growth, labels.cascade).take(rows)

        subjects, blend, medians = self._blend(lessons, served[rows])
        lessons, rows = lessons.take(np.flatnonzero(served[rows])), rows[served[rows]]
        progress(0.6)
        audience = correction = None
        if self._recording:
            audience, recorded, activations = self._audience(self._recording, labelled[served])
            _, known, measured = np.intersect1d(rows, np.flatnonzero(served)[recorded], return_indices=True)
            some = lessons.take(known)
            if found := self._correction(some, medians[known], activations[measured]):
                lessons, (correction, medians) = some, found
        margins = Margins.fit(lessons.features, medians, lessons.log_growth, self.plan.seed)
        progress(1)
        return PegPlus(subjects, blend, margins, audience, correction)

    def _blend(self, lessons: Lessons, served: Mask) -> tuple[Subjects, Blend, Floats]:
        """Also the out-of-sample medians of the lessons whose sizes are served."""
        features = lessons.features
        _, firsts, cascades = np.unique(lessons.cascade, return_index=True, return_inverse=True)
        texts = features.texts[firsts].tolist()
        subjects = Subjects.fit(texts)
        places = subjects(texts)[cascades]

        def fit(rows: Ints) -> Blend:
            return Blend.fit(features.take(rows), places[rows], lessons.log_growth[rows], self.plan.seed)

        opinions = lessons.out_of_sample(
            lambda learned, held: fit(learned).opinions(features.take(held), places[held])
        )[served]
        blend = fit(np.arange(len(served))).weighed(opinions, lessons.log_growth[served])
        return subjects, blend, opinions @ blend.shares

    def _audience(self, recording: Recording, labelled: Mask) -> tuple[Audience, Ints, Floats]:
        """Also the observations that the recording kept, and their activations."""
        recording.compact()
        texts = list(recording.texts)
        corpus = self._random.permutation(recording.texts_seen(labelled))[:MOST_TEXTS]
        audience = Audience.fit([texts[each] for each in corpus], self._device, self.plan.seed)
        recorded = np.concatenate([snapshot.observations for snapshot in recording.snapshots])
        return audience, recorded, audience.recorded(recording)

    def _correction(
        self, lessons: Lessons, medians: Floats, activations: Floats
    ) -> tuple[Correction, Floats] | None:
        """The correction and the corrected medians, if it helps."""
        features, log_growth, cascades = lessons
        if len(np.unique(cascades)) < FOLDS:
            return None

        def fit(rows: Ints) -> Correction:
            return Correction.fit(features.take(rows), medians[rows], activations[rows], log_growth[rows])

        corrected = lessons.out_of_sample(
            lambda learned, held: fit(learned)(features.take(held), medians[held], activations[held])
        )
        if lessons.error(corrected) > (1 - LEAST_GAIN) * lessons.error(medians):
            return None
        return fit(np.arange(len(medians))), corrected
