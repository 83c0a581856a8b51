"""How peg-plus learns."""

from collections.abc import Sequence

import numpy as np

from streamproc.arrays import Floats, Ints
from streamproc.models.interface import Labels, Model, Observation, Plan, Progress, Trainer
from streamproc.models.plus.blend import Blend
from streamproc.models.plus.features import Features
from streamproc.models.plus.margins import Margins
from streamproc.models.plus.model import PegPlus
from streamproc.models.plus.wording import Subjects
from streamproc.state.network import Network

AGES = 12
MOST_ROWS = 100_000
FOLDS = 4


class PlusTrainer(Trainer):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._watched: list[Features] = []

    @property
    def ages_s(self) -> tuple[float, ...]:
        """A ladder around the windows. Each rung is one more example of how a pace turns into growth."""
        windows_s = np.array(self.plan.windows_s)
        last_s = min(2.2 * windows_s.max(), (windows_s.max() + self.plan.horizon_s) / 2)
        rungs_s = np.geomspace(windows_s.min() / 4, last_s, AGES).round(3)
        spare_s = rungs_s[np.abs(rungs_s[:, None] / windows_s - 1).min(axis=1) > 0.15]
        return tuple(np.union1d(windows_s, spare_s[spare_s > 0]).tolist())

    def watch(self, observations: Sequence[Observation], network: Network) -> None:
        self._watched.append(Features.of(observations))

    def fit(self, labels: Labels, progress: Progress) -> Model:
        seed = self.plan.seed
        rows = np.flatnonzero(labels.training | labels.validation)
        rows = np.sort(np.random.default_rng(seed).permutation(rows)[:MOST_ROWS])
        features = Features.join(self._watched).take(rows)
        log_growth = np.log1p(np.maximum(labels.final - labels.observed, 0))[rows]

        _, firsts, cascades = np.unique(labels.cascade[rows], return_index=True, return_inverse=True)
        texts = features.texts[firsts].tolist()
        subjects = Subjects.fit(texts)
        places = subjects(texts)[cascades]

        medians = _out_of_sample(features, places, log_growth, cascades, seed, progress)
        blend = Blend.fit(features, places, log_growth, seed)
        margins = Margins.fit(features, medians, log_growth, seed)
        progress(1)
        return PegPlus(subjects, blend, margins)


def _out_of_sample(
    features: Features, subjects: Floats, log_growth: Floats, cascades: Ints, seed: int, progress: Progress
) -> Floats:
    """Forecast each stretch of time with a blend that learned from the others."""
    folds = cascades * FOLDS // (cascades.max() + 1)
    medians = np.empty(len(folds))
    for fold in range(FOLDS):
        held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        blend = Blend.fit(features.take(rest), subjects[rest], log_growth[rest], seed)
        medians[held] = blend(features.take(held), subjects[held])
        progress((fold + 1) / (FOLDS + 1))
    return medians
