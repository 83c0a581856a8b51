"""peg-plus, the default model: PEG joined with timing, reach, shape, text and track records."""

from pathlib import Path

from streamproc.models.interface import Model, Plan, Trainer
from streamproc.models.peg import devices
from streamproc.models.plus.audience import Audience
from streamproc.models.plus.model import PegPlus
from streamproc.models.plus.training import PlusTrainer

WITHOUT_PEG = "peg-plus-no-peg"


def trainer(name: str, plan: Plan) -> Trainer:
    return PlusTrainer(plan, with_peg=name != WITHOUT_PEG)


def load(name: str, folder: Path, device: str) -> Model:
    return PegPlus.load(
        folder, None if name == WITHOUT_PEG else Audience.load(folder, devices.choose(device))
    )
