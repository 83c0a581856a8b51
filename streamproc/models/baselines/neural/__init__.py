"""The baselines that are neural networks over a graph."""

from pathlib import Path
from typing import Any

from streamproc.models.baselines.neural.coupledgnn import CoupledGnn
from streamproc.models.baselines.neural.deepcas import DeepCas
from streamproc.models.baselines.neural.model import NeuralModel
from streamproc.models.baselines.neural.net import Net
from streamproc.models.baselines.neural.trainer import NeuralTrainer
from streamproc.models.baselines.neural.tsgnn import Tsgnn
from streamproc.models.interface import Model, Plan, Trainer

NETS: dict[str, type[Net[Any]]] = {"deepcas": DeepCas, "coupledgnn": CoupledGnn, "tsgnn": Tsgnn}


def trainer(name: str, plan: Plan) -> Trainer:
    return NeuralTrainer(plan, NETS[name])


def load(name: str, folder: Path, device: str) -> Model:
    return NeuralModel.load(NETS[name], folder, device)
