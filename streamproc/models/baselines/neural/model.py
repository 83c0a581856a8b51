"""A neural baseline, as it is served and stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Generic, Self

import msgspec
import numpy as np
from safetensors.torch import load_file, save_file

from streamproc.arrays import Floats
from streamproc.models.baselines.neural.net import Example, Net, S, batches
from streamproc.models.interface import Observation
from streamproc.models.peg import devices
from streamproc.models.spread import PointModel, Spread
from streamproc.state.network import Network

DESCRIPTION, WEIGHTS = "baseline.json", "baseline.safetensors"


class Description(msgspec.Struct):
    windows_s: tuple[float, ...]
    words: list[str]
    spread: Spread


class NeuralModel(PointModel, Generic[S]):
    """It runs in float64, so that the batch can't show in a forecast."""

    def __init__(self, net: Net[S], spread: Spread) -> None:
        self.net, self.spread = net.requires_grad_(False).double(), spread

    def sizes(self, observations: Sequence[Observation], network: Network) -> Floats:
        sizes: list[float] = []
        for batch in batches(observations):
            scenes = self.net.digest([self.net.read(each, network) for each in batch])
            pairs = zip(scenes, batch, strict=True)
            sizes += self.net.sizes(
                [Example(scene, each.window_s, each.size) for scene, each in pairs]
            ).tolist()
        return np.array(sizes, np.float64)

    def save(self, folder: Path) -> None:
        description = Description(self.net.windows_s, self.net.words, self.spread)
        (folder / DESCRIPTION).write_bytes(msgspec.json.encode(description))
        weights = {name: each.to("cpu", copy=True) for name, each in self.net.state_dict().items()}
        save_file(weights, folder / WEIGHTS)

    @classmethod
    def load(cls, kind: type[Net[S]], folder: Path, device: str) -> Self:
        saved = msgspec.json.decode((folder / DESCRIPTION).read_bytes(), type=Description)
        net = kind(saved.windows_s, saved.words)
        net.load_state_dict(load_file(folder / WEIGHTS))
        return cls(net.to(devices.choose(device)), saved.spread)
