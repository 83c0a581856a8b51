"""What PEG makes of a cascade's audience, in the live network or in a recording of it."""

from collections.abc import Sequence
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
from peg_core.shape import Shape
from peg_core.sparse import take
from peg_core.topics import TopicModel
from streamproc.arrays import Floats, Rows
from streamproc.models.interface import Insight, Observation
from streamproc.models.peg import inputs
from streamproc.models.peg.caches import Cache
from streamproc.models.peg.recording import Recording
from streamproc.models.peg.start import learn_topics
from streamproc.models.peg.vocabulary import Vocabulary
from streamproc.models.plus.activation import FLOOR, activations, liking, preferences
from streamproc.models.plus.insight import likeliest, topic_words
from streamproc.state.network import Network

WORDS, WEIGHTS = "topics.json", "topics.safetensors"
TOPICS = 16
MOST_WORDS = 2_000
STEP_TEXTS = 128


class Audience:
    def __init__(self, topics: TopicModel, vocabulary: Vocabulary) -> None:
        self.topics, self.vocabulary = topics.requires_grad_(False), vocabulary
        self._numbering = Numbering()
        self._caches: WeakKeyDictionary[Network, tuple[Cache, Cache]] = WeakKeyDictionary()

    @staticmethod
    def blank(vocabulary: Vocabulary) -> TopicModel:
        return TopicModel(Shape(words=len(vocabulary.words), topics=TOPICS))

    @classmethod
    def fit(cls, texts: Sequence[str], device: torch.device, seed: int) -> Self:
        torch.manual_seed(seed)
        vocabulary = Vocabulary.of(texts, MOST_WORDS)
        topics = cls.blank(vocabulary).to(device)
        learn_topics(topics, cycle(torch.from_numpy(vocabulary.bags(texts)).to(device).split(STEP_TEXTS)))
        return cls(topics, vocabulary)

    def live(self, observations: Sequence[Observation], network: Network) -> Floats:
        return activations(
            network.graph,
            inputs.adopters(observations, network),
            self._read([each.text for each in observations]),
            lambda users: self._preferences(users, network),
            self._numbering,
        )

    def recorded(self, recording: Recording) -> Floats:
        """As `live`, for the observations of each snapshot in turn."""
        topics, parts = self._read(list(recording.texts)), []
        for snapshot in recording.snapshots:
            graph, _ = subgraph.side_by_side([snapshot.graph])
            tastes = preferences(topics, recording.histories[snapshot.histories])
            theta = take(topics, snapshot.texts)
            parts.append(activations(graph, snapshot.adopters, theta, partial(take, tastes), self._numbering))
        return np.vstack(parts)

    def explain(self, observation: Observation, network: Network) -> Insight:
        """An exposed user's chance is the number of sharers they follow, times their liking for the post."""
        [theta], sharers = self._read([observation.text]), inputs.adopters([observation], network).users
        followers = network.graph.audiences.neighbours(sharers)[0]
        exposed, exposures = np.unique(followers[~np.isin(followers, sharers)], return_counts=True)
        likings = liking(theta, self._preferences(exposed, network)).mean(1).cpu().numpy()
        likely_next = likeliest(exposed, exposures * (likings + FLOOR), network.names)
        return Insight(topic_words(theta, self.topics, self.vocabulary), likely_next)

    def save(self, folder: Path) -> None:
        (folder / WORDS).write_bytes(msgspec.json.encode(self.vocabulary.words))
        save_file({name: each.cpu() for name, each in self.topics.state_dict().items()}, folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> Self:
        vocabulary = Vocabulary(msgspec.json.decode((folder / WORDS).read_bytes(), type=list[str]))
        topics = cls.blank(vocabulary)
        topics.load_state_dict(load_file(folder / WEIGHTS))
        return cls(topics.to(device), vocabulary)

    def _read(self, texts: Sequence[str]) -> Tensor:
        """Each text's topics, or zeros if it has no known word."""
        bags = torch.from_numpy(self.vocabulary.bags(texts)).to(self.topics.states.device)
        topics: Tensor = self.topics(bags) * bags.any(1, keepdim=True)
        return topics

    def _preferences(self, users: Rows, network: Network) -> Tensor:
        if network not in self._caches:
            device = self.topics.states.device
            self._caches[network] = Cache(TOPICS, device), Cache(2 * TOPICS, device)
        of_posts, of_users = self._caches[network]

        def read(posts: Rows) -> Tensor:
            return self._read([network.posts.texts[post] for post in posts.tolist()])

        def compute(users: Rows) -> Tensor:
            posts, histories = inputs.distinct_posts(network.histories[users])
            return preferences(of_posts.get(posts, network.posts.stamps, read), histories)

        return of_users.get(users, network.history_stamps, compute)
