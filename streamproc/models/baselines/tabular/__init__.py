"""The baselines that measure a cascade as one row of numbers, and learn from the table of them."""

from pathlib import Path

import msgspec

from streamproc.models.baselines.tabular.model import FILE, Fitted, TabularModel
from streamproc.models.baselines.tabular.recipes import RECIPES
from streamproc.models.baselines.tabular.trainer import TabularTrainer
from streamproc.models.interface import Model, Plan, Trainer


def trainer(name: str, plan: Plan) -> Trainer:
    return TabularTrainer(plan, RECIPES[name])


def load(name: str, folder: Path, device: str) -> Model:
    return TabularModel(RECIPES[name].measure, msgspec.json.decode((folder / FILE).read_bytes(), type=Fitted))
