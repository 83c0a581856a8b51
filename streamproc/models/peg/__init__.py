"""The paper's models, `pega` and `pegl`, behind the model interface."""

from pathlib import Path

from peg_core.shape import Shape
from streamproc.models.interface import Model, Plan, Trainer
from streamproc.models.peg.model import PegModel
from streamproc.models.peg.trainer import PegTrainer

SHAPES = {"pega": Shape(long_term="asvd"), "pegl": Shape(long_term="bilstm")}


def trainer(name: str, plan: Plan) -> Trainer:
    return PegTrainer(plan, SHAPES[name])


def load(name: str, folder: Path, device: str) -> Model:
    return PegModel.load(folder, device)
