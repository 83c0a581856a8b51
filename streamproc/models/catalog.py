"""Every model by name. A model's module is imported only when it is used, since some take seconds."""

from importlib import import_module
from types import ModuleType

from streamproc.errors import Mistake

DEFAULT = "peg-plus"

TRAINABLE = {
    "peg-plus": "plus",
    "peg-plus-no-peg": "plus",
    "pega": "peg",
    "pegl": "peg",
    "peg-t": "peg",
    "peg-s": "peg",
    "peg-l": "peg",
    "peg-d": "peg",
    "seismic": "seismic",
    "lr": "baselines.tabular",
    "lr-d": "baselines.tabular",
    "dpm": "baselines.tabular",
    "rpm": "baselines.tabular",
    "trees": "baselines.tabular",
    "features": "baselines.tabular",
    "deepcas": "baselines.neural",
    "coupledgnn": "baselines.neural",
    "tsgnn": "baselines.neural",
}
"""Each of these modules has `trainer(name, plan)` and `load(name, folder, device)`."""

TUNABLE = [name for name, module in TRAINABLE.items() if module == "peg"]
"""These read a plan's tuning."""

READY = {"untrained": "untrained", "seismic": "seismic"}
"""These run by name alone: each module has `untrained(horizon_s)`."""

NAMES = list(TRAINABLE | READY)
SHORTLIST = (DEFAULT, "pega", "trees", "seismic", "untrained")
"""What `evaluate` compares unless told otherwise."""


def trainable(name: str) -> ModuleType:
    if name not in TRAINABLE:
        raise Mistake(f"no model named {name!r} can be trained: choose from {', '.join(TRAINABLE)}")
    return import_module(f"streamproc.models.{TRAINABLE[name]}")


def ready(name: str) -> ModuleType:
    return import_module(f"streamproc.models.{READY[name]}")
