"""peg-plus, as it is served and stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lightgbm
import msgspec
import numpy as np
from safetensors.numpy import load_file, save_file

from streamproc.arrays import Floats
from streamproc.models.interface import Model, Observation, Prediction
from streamproc.models.plus.blend import Blend
from streamproc.models.plus.features import Features
from streamproc.models.plus.margins import Margins
from streamproc.models.plus.networks import Networks
from streamproc.models.plus.scaler import Scaler
from streamproc.models.plus.wording import Subjects
from streamproc.state.network import Network

WEIGHTS, TREES, WORDS = "plus.safetensors", "trees.txt", "subjects.json"


@dataclass
class PegPlus(Model):
    subjects: Subjects
    blend: Blend
    margins: Margins

    def predict(self, observations: Sequence[Observation], network: Network, hot_size: int) -> Prediction:
        if not observations:
            return Prediction(*np.empty((4, 0)))
        features = Features.of(observations)
        medians = self.blend(features, self.subjects(features.texts.tolist()))
        return self.margins.around(features, medians, hot_size)

    def save(self, folder: Path) -> None:
        subjects, blend, margins = self.subjects, self.blend, self.margins
        parts: dict[str, Sequence[Floats]] = {
            "subjects": (subjects.rarity, subjects.axes),
            "blend": (blend.eras_s, blend.ridge),
            "blend.scaler": blend.scaler,
            "blend.networks": blend.networks,
            "margins.scaler": margins.scaler,
            "margins.networks": margins.networks,
        }
        arrays = {f"{name}.{at}": array for name, part in parts.items() for at, array in enumerate(part)}
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / WEIGHTS)
        (folder / TREES).write_text(blend.trees.model_to_string(), encoding="utf-8")
        (folder / WORDS).write_bytes(msgspec.json.encode(subjects.vocabulary))

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_file(folder / WEIGHTS)

        def part(name: str) -> list[Floats]:
            return [arrays[key] for key in sorted(arrays) if key.rpartition(".")[0] == name]

        vocabulary = msgspec.json.decode((folder / WORDS).read_bytes(), type=list[str])
        trees = lightgbm.Booster(model_str=(folder / TREES).read_text(encoding="utf-8"))
        eras_s, ridge = part("blend")
        return cls(
            Subjects(vocabulary, *part("subjects")),
            Blend(eras_s, Scaler(*part("blend.scaler")), Networks(*part("blend.networks")), ridge, trees),
            Margins(Scaler(*part("margins.scaler")), Networks(*part("margins.networks"))),
        )
