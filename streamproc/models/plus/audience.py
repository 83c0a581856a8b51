"""What PEG makes of a cascade's audience, in the live network or in a recording of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Self
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from peg_core import subgraph
from peg_core.indexing import Numbering
from peg_core.reach import neighbours
from peg_core.shape import Shape
from peg_core.sparse import take
from peg_core.topics import TopicModel
from streamproc.arrays import Floats, Rows
from streamproc.models.interface import Observation
from streamproc.models.peg import inputs
from streamproc.models.peg.caches import Preferences
from streamproc.models.peg.insight import likeliest
from streamproc.models.peg.recording import Recording
from streamproc.models.peg.start import learn_topics
from streamproc.models.peg.vocabulary import Vocabulary
from streamproc.models.plus.activation import FLOOR, activations, liking, preferences
from streamproc.state.network import Network

WORDS, WEIGHTS = "topics.json", "topics.safetensors"
SHAPE = Shape(words=2_000, topics=16, preference=16, layers=1)
TRIES = 3  # a topic model can settle with two subjects in one topic
STEP_TEXTS = 128


class Audience:
    """PEG's topic model, learned from the texts alone, with preferences cached for each network."""

    def __init__(self, topics: TopicModel, vocabulary: Vocabulary) -> None:
        self.topics, self.vocabulary = topics.requires_grad_(False), vocabulary
        self._numbering = Numbering()
        self._caches: WeakKeyDictionary[Network, Preferences] = WeakKeyDictionary()

    @classmethod
    def fit(cls, texts: Sequence[str], device: torch.device, seed: int) -> Self:
        torch.manual_seed(seed)
        vocabulary = Vocabulary.of(texts, SHAPE.words)
        batches = torch.from_numpy(vocabulary.bags(texts)).to(device).split(STEP_TEXTS)
        tries = [_blank(vocabulary).to(device) for _ in range(TRIES)]
        for topics in tries:
            learn_topics(topics, cycle(batches))
        return cls(
            min(tries, key=lambda topics: sum(topics.loss(bags).item() for bags in batches)), vocabulary
        )

    def live(self, observations: Sequence[Observation], network: Network) -> Floats:
        """A batch that doesn't fit in memory is halved."""
        try:
            return activations(
                network.graph,
                inputs.adopters(observations, network),
                self._read([each.text for each in observations]),
                lambda users: self._preferences(users, network),
                self._numbering,
            )
        except (MemoryError, torch.OutOfMemoryError):
            if not (half := len(observations) // 2):
                raise
        return np.vstack([self.live(observations[:half], network), self.live(observations[half:], network)])

    def recorded(self, recording: Recording) -> Floats:
        """As `live`, for the observations of each snapshot in turn."""
        topics, parts = self._read(list(recording.texts)), []
        for snapshot in recording.snapshots:
            graph, _ = subgraph.side_by_side([snapshot.graph])
            tastes = preferences(topics, recording.histories[snapshot.histories])
            theta = take(topics, snapshot.texts)
            parts.append(
                activations(graph, snapshot.adopters, theta, partial(_always, tastes), self._numbering)
            )
        return np.vstack(parts)

    def likely_next(self, observations: Sequence[Observation], network: Network) -> list[list[str]]:
        """An exposed user's chance is the number of sharers they follow, times their liking for the post."""
        sharers = inputs.adopters(observations, network)
        reached, own, places = self._numbering.union(sharers, neighbours(network.graph.audiences, sharers)[0])
        exposures = np.bincount(places, minlength=len(reached.users))
        exposures[own] = 0
        topics = take(self._read([each.text for each in observations]), reached.owners())
        likings = liking(topics, take(self._preferences(reached.users, network), reached.users))
        return likeliest(reached, exposures * (likings.mean(1).cpu().numpy() + FLOOR), network.names)

    def save(self, folder: Path) -> None:
        (folder / WORDS).write_bytes(msgspec.json.encode(self.vocabulary.words))
        save_file({name: each.cpu() for name, each in self.topics.state_dict().items()}, folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> Self:
        vocabulary = Vocabulary(msgspec.json.decode((folder / WORDS).read_bytes(), type=list[str]))
        topics = _blank(vocabulary)
        topics.load_state_dict(load_file(folder / WEIGHTS))
        return cls(topics.to(device), vocabulary)

    def _read(self, texts: Sequence[str]) -> Tensor:
        """Each text's topics, or zeros if it has no known word."""
        bags = torch.from_numpy(self.vocabulary.bags(texts)).to(self.topics.states.device)
        topics: Tensor = self.topics(bags) * bags.any(1, keepdim=True)
        return topics

    def _preferences(self, users: Rows, network: Network) -> Tensor:
        if network not in self._caches:
            self._caches[network] = Preferences(self._read, preferences, SHAPE, self.topics.states.device)
        return self._caches[network].covering(users, network)


def _blank(vocabulary: Vocabulary) -> TopicModel:
    return TopicModel(replace(SHAPE, words=len(vocabulary.words)))


def _always(table: Tensor, _: Rows) -> Tensor:
    return table
