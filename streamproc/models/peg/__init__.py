"""The paper's models, `pega` and `pegl`, and their ablations, behind the model interface."""

from pathlib import Path

from peg_core.shape import SHAPES
from streamproc.models.interface import Model, Plan, Trainer
from streamproc.models.peg.model import PegModel
from streamproc.models.peg.trainer import PegTrainer


def trainer(name: str, plan: Plan) -> Trainer:
    return PegTrainer(plan, SHAPES[name])


def load(name: str, folder: Path, device: str) -> Model:
    return PegModel.load(folder, device)
