"""Serves a trained PEG."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
import safetensors.torch

from peg_core import fast
from peg_core.batching import in_batches
from peg_core.model import Peg
from peg_core.reach import Extractor, Reach
from peg_core.shape import Shape
from peg_core.topics import TopicModel
from streamproc.arrays import Floats
from streamproc.models.interface import Insight, Observation
from streamproc.models.peg import devices, inputs
from streamproc.models.peg.caches import Preferences, topics_of
from streamproc.models.peg.insight import likeliest, topic_words
from streamproc.models.peg.vocabulary import Vocabulary
from streamproc.models.spread import PointModel, Spread
from streamproc.state.network import Network

DESCRIPTION, WEIGHTS = "peg.json", "peg.safetensors"


class Description(msgspec.Struct):
    shape: Shape
    windows_s: tuple[float, ...]
    words: list[str]
    spread: Spread


class PegModel(PointModel):
    def __init__(
        self, peg: Peg, vocabulary: Vocabulary, windows_s: tuple[float, ...], spread: Spread
    ) -> None:
        self.peg = peg.requires_grad_(False)
        self.vocabulary, self.windows_s, self.spread = vocabulary, windows_s, spread
        self._extractor = Extractor(peg.shape.layers)
        self._preferences: WeakKeyDictionary[Network, Preferences] = WeakKeyDictionary()

    def forecasts(
        self, observations: Sequence[Observation], network: Network
    ) -> Iterator[tuple[Reach, fast.Forecast]]:
        """All that PEG works out, for consecutive batches of the observations."""
        if not observations:
            return
        if network not in self._preferences:
            self._preferences[network] = Preferences.of_peg(self.peg, self.vocabulary)
        preferences = self._preferences[network]
        topics = topics_of([each.text for each in observations], self.peg, self.vocabulary)
        window_s, observed = np.array([(each.window_s, each.size) for each in observations], np.float64).T
        cascades = inputs.cascades(topics, window_s, observed, self.windows_s)

        def evaluate(reach: Reach, batch: slice) -> tuple[Reach, fast.Forecast]:
            return reach, fast.forecast(
                self.peg, reach, preferences.of(reach.users, network), cascades.part(batch)
            )

        yield from in_batches(
            evaluate, self._extractor, network.graph, inputs.adopters(observations, network)
        )

    def sizes(self, observations: Sequence[Observation], network: Network) -> Floats:
        batches = self.forecasts(observations, network)
        return np.array([size for _, forecast in batches for size in forecast.sizes.tolist()], np.float64)

    def explain(self, observations: Sequence[Observation], network: Network) -> list[Insight]:
        return [
            Insight(self._topic_words(each.text), self._likely_next(each, network)) for each in observations
        ]

    def _topic_words(self, text: str) -> list[str]:
        if not isinstance(self.peg.topics, TopicModel) or not self.vocabulary.bags([text]).any():
            return []
        return topic_words(topics_of([text], self.peg, self.vocabulary), self.peg.topics, self.vocabulary)

    def _likely_next(self, observation: Observation, network: Network) -> list[str]:
        [(reach, forecast)] = self.forecasts([observation], network)
        return likeliest(reach.last.reached, forecast.chances[:, 0].double().cpu().numpy(), network.names)[0]

    def save(self, folder: Path) -> None:
        description = Description(self.peg.shape, self.windows_s, self.vocabulary.words, self.spread)
        (folder / DESCRIPTION).write_bytes(msgspec.json.encode(description))
        weights = {name: each.to("cpu", copy=True) for name, each in self.peg.state_dict().items()}
        (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        saved = msgspec.json.decode((folder / DESCRIPTION).read_bytes(), type=Description)
        peg = Peg(saved.shape)
        peg.load_state_dict(safetensors.torch.load((folder / WEIGHTS).read_bytes()))
        return cls(peg.to(devices.choose(device)), Vocabulary(saved.words), saved.windows_s, saved.spread)
