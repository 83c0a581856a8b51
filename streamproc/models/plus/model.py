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
from streamproc.models.interface import Insight, Model, Observation, Prediction
from streamproc.models.plus.audience import Audience
from streamproc.models.plus.blend import Blend
from streamproc.models.plus.correction import Correction
from streamproc.models.plus.features import Features
from streamproc.models.plus.kernel import Kernel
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
    audience: Audience | None = None
    correction: Correction | None = None  # only where the audience made forecasts better in training

    def predict(self, observations: Sequence[Observation], network: Network, hot_size: int) -> Prediction:
        if not observations:
            return Prediction(*np.empty((4, 0)))
        features = Features.of(observations)
        medians = self.blend(features, self.subjects(features.texts.tolist()))
        if self.audience and self.correction:
            medians = self.correction(features, medians, self.audience.live(observations, network))
        return self.margins.around(features, medians, hot_size)

    def explain(self, observations: Sequence[Observation], network: Network) -> list[Insight]:
        if not observations:
            return []
        key_words = [self.subjects.key_words(each.text) for each in observations]
        if not self.audience:
            return list(map(Insight, key_words))
        return list(map(Insight, key_words, self.audience.likely_next(observations, network)))

    def save(self, folder: Path) -> None:
        subjects, blend = self.subjects, self.blend
        parts: dict[str, Sequence[Floats]] = {
            "subjects": (subjects.rarity, subjects.axes),
            "blend": (blend.eras_s, blend.mending, blend.trend, blend.usual, blend.shares),
            "blend.scaler": blend.scaler,
            "blend.networks": blend.networks,
            "blend.kernel": blend.kernel,
            "margins.scaler": self.margins.scaler,
            "margins.networks": self.margins.networks,
        }
        if correction := self.correction:
            parts |= {"correction.scaler": correction.scaler, "correction": [correction.slopes]}
        if self.audience:
            self.audience.save(folder)
        arrays = {f"{name}.{at}": array for name, part in parts.items() for at, array in enumerate(part)}
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, folder / WEIGHTS)
        (folder / TREES).write_text(blend.trees.model_to_string(), encoding="utf-8")
        (folder / WORDS).write_bytes(msgspec.json.encode(subjects.vocabulary))

    @classmethod
    def load(cls, folder: Path, audience: Audience | None) -> Self:
        arrays = load_file(folder / WEIGHTS)

        def part(name: str) -> list[Floats]:
            return [arrays[key] for key in sorted(arrays) if key.rpartition(".")[0] == name]

        def step(name: str) -> tuple[Scaler, Networks]:
            return Scaler(*part(f"{name}.scaler")), Networks(*part(f"{name}.networks"))

        vocabulary = msgspec.json.decode((folder / WORDS).read_bytes(), type=list[str])
        trees = lightgbm.Booster(model_str=(folder / TREES).read_text(encoding="utf-8"))
        return cls(
            Subjects(vocabulary, *part("subjects")),
            Blend(*step("blend"), Kernel(*part("blend.kernel")), trees, *part("blend")),
            Margins(*step("margins")),
            audience,
            Correction(Scaler(*part("correction.scaler")), *part("correction"))
            if part("correction")
            else None,
        )
