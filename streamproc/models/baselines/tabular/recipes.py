"""Each tabular baseline: what it measures, and the settings among which validation chooses."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from streamproc.models.baselines.tabular import measures
from streamproc.models.baselines.tabular.linear import Linear
from streamproc.models.baselines.tabular.poisson import Poisson
from streamproc.models.baselines.tabular.trees import Trees
from streamproc.models.interface import Plan

Learner = Linear | Poisson | Trees

DELAYS = (0.3, 1.0, 3.0)  # in bins


class Recipe(NamedTuple):
    measure: measures.Measure
    learners: Callable[[Plan], Sequence[Learner]]
    needs_followers: bool = False


def _linear(plan: Plan) -> list[Learner]:
    return [Linear(of_growth, ridge) for of_growth in (False, True) for ridge in (1.0, 30.0, 300.0)]


def _trees(plan: Plan) -> list[Learner]:
    return [Trees(leaves, least_rows, plan.seed) for leaves, least_rows in ((4, 5), (8, 15), (24, 40))]


def _dynamic(plan: Plan) -> list[Learner]:
    return [Poisson(plan.horizon_s, delay) for delay in DELAYS]


def _reinforced(plan: Plan) -> list[Learner]:
    return [Poisson(plan.horizon_s, delay, alpha) for delay in DELAYS for alpha in (0.01, 0.1, 1.0)]


RECIPES = {
    "lr": Recipe(measures.window, _linear),
    "lr-d": Recipe(measures.degrees, _linear, needs_followers=True),
    "dpm": Recipe(measures.counts, _dynamic),
    "rpm": Recipe(measures.counts, _reinforced),
    "trees": Recipe(measures.timing, _trees),
    "features": Recipe(measures.structure, lambda plan: _linear(plan) + _trees(plan)),
}
