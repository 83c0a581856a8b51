"""peg-plus, the default model: PEG joined with timing, reach, shape, text and track records."""

from pathlib import Path

from streamproc.models.interface import Model, Plan, Trainer
from streamproc.models.plus.model import PegPlus
from streamproc.models.plus.training import PlusTrainer


def trainer(name: str, plan: Plan) -> Trainer:
    return PlusTrainer(plan)


def load(name: str, folder: Path, device: str) -> Model:
    return PegPlus.load(folder)
