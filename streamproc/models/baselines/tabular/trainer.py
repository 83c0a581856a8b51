"""Trains a tabular baseline: chooses its settings on the validation rows, then learns from every row."""

from collections.abc import Sequence

import numpy as np

from streamproc.arrays import Floats
from streamproc.errors import NotApplicable
from streamproc.models.baselines.tabular.model import Fitted, TabularModel, forecast
from streamproc.models.baselines.tabular.recipes import Learner, Recipe
from streamproc.models.baselines.tabular.table import Table
from streamproc.models.interface import Labels, Observation, Plan, Progress, Trainer
from streamproc.models.spread import LEAST_ERRORS, Spread
from streamproc.state.network import Network

MOST_ROWS = 30_000  # the newest


class TabularTrainer(Trainer):
    """One learner serves all windows, except where a window's own does better."""

    def __init__(self, plan: Plan, recipe: Recipe) -> None:
        super().__init__(plan)
        self._recipe = recipe
        self._measures: list[Floats] = []
        self._saw_followers = False

    def watch(self, observations: Sequence[Observation], network: Network) -> None:
        self._measures.append(self._recipe.measure(observations, network))
        self._saw_followers |= any(each.has_followers for each in observations)

    def fit(self, labels: Labels, progress: Progress) -> TabularModel:
        if self._recipe.needs_followers and not self._saw_followers:
            raise NotApplicable("the model needs follower counts, and the dump has none")
        table = Table(np.concatenate(self._measures), labels.window_s, labels.observed, labels.final)
        training, validation, both = (
            table.take(np.flatnonzero(rows)[-MOST_ROWS:])
            for rows in (labels.training, labels.validation, labels.training | labels.validation)
        )
        learners = self._recipe.learners(self.plan)
        shared = _best([each.fit(training, validation) for each in learners], validation)
        own = {}
        for done, window_s in enumerate(self.plan.windows_s, start=1):
            taught, held = _at(training, window_s), _at(validation, window_s)
            if min(len(taught.final), len(held.final)) >= LEAST_ERRORS:
                best = _best([shared, *(each.fit(taught, held) for each in learners)], held)
                if best is not shared:
                    own[window_s] = best
            progress(done / len(self.plan.windows_s))

        sizes = forecast(validation, own, shared)
        spread = Spread.of_errors(validation.window_s, validation.observed, sizes, validation.final)
        own = {window_s: each.fit(_at(both, window_s), None) for window_s, each in own.items()}
        return TabularModel(self._recipe.measure, Fitted(own, shared.fit(both, None), spread))


def _at(table: Table, window_s: float) -> Table:
    return table.take(table.window_s == window_s)


def _best(learners: Sequence[Learner], validation: Table) -> Learner:
    return min(learners, key=lambda each: validation.error(each.growth(validation)))
