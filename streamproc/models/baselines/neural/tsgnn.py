"""A reconstruction of TSGNN (Liu et al., PAKDD 2021): a gate weighs three reasons to repost.

With the post's topics theta, the mean topics t_v of v's history, and u ranging over those whom v follows:

    content   = w . [K theta * t_v, theta]
    structure = tanh(sum_u s_u (a . h_u + b . h_v + c))
    self      = p . h_v
    s_v'      = x_v + (1 - x_v) tanh(sum_u s_u) sigmoid(softmax(G [h_v, theta]) . [content, structure, self])
    h_v'      = tanh(W [h_v, sum_u s_u h_u / (1 + sum_u s_u), t_v])

The topics are fitted beforehand, and then held.
"""

from collections.abc import Sequence
from itertools import chain, cycle

import numpy as np
import torch
from torch import Tensor, nn

from peg_core.shape import Shape
from peg_core.sparse import beside, take
from peg_core.topics import TopicModel
from streamproc.errors import NotApplicable
from streamproc.models.baselines.neural.neighbourhood import HOPS, Neighbourhood
from streamproc.models.baselines.neural.spreading import Crowd, Examples, Spreading
from streamproc.models.baselines.neural.users import WIDTH
from streamproc.models.interface import Observation
from streamproc.models.peg.start import learn_topics
from streamproc.models.peg.trainer import MOST_TEXTS, STEP_TEXTS
from streamproc.models.peg.vocabulary import Vocabulary
from streamproc.models.plus.activation import preferences
from streamproc.state.network import Network

TOPICS, MOST_WORDS = 12, 2000
REASONS = 3


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.content = nn.Linear(2 * TOPICS, 1)
        self.scores = nn.Linear(WIDTH, 3)  # a, b, p
        self.gate = nn.Linear(WIDTH + TOPICS, REASONS)
        self.update = nn.Linear(2 * WIDTH + TOPICS, WIDTH)
        nn.init.ones_(self.content.weight[:, :TOPICS])  # a match of topics starts as a reason to repost

    def states(self, crowd: Crowd, states: Tensor, hidden: Tensor, topics: Tensor, tastes: Tensor) -> Tensor:
        as_source, as_target, own = self.scores(hidden).T
        exposure, pull = (crowd.gather(take(each, crowd.sources)) for each in (states, states * as_source))
        content = self.content(torch.cat([TOPICS * topics * tastes, topics], dim=1))[:, 0] - 1
        reasons = torch.stack([content, torch.tanh(pull + as_target * exposure), own])
        shares = self.gate(torch.cat([hidden, topics], dim=1)).T.softmax(0)
        keen: Tensor = (shares * reasons).sum(0).sigmoid()
        return crowd.shared + (1 - crowd.shared) * exposure.tanh() * keen

    def hidden(self, crowd: Crowd, states: Tensor, hidden: Tensor, tastes: Tensor) -> Tensor:
        exposure, heard = (
            crowd.gather(take(each, crowd.sources)) for each in (states, states[:, None] * hidden)
        )
        return torch.tanh(self.update(torch.cat([hidden, heard / (1 + exposure[:, None]), tastes], dim=1)))


class Tsgnn(Spreading):
    def __init__(self, windows_s: tuple[float, ...], words: list[str]) -> None:
        super().__init__(windows_s, words, TOPICS)
        self.vocabulary = Vocabulary(words)
        self.topics = TopicModel(Shape(words=len(words), topics=TOPICS))
        self.layers = [Layer() for _ in range(HOPS)]
        self.weights = nn.ModuleList(self.layers)

    @staticmethod
    def read(observation: Observation, network: Network) -> Neighbourhood:
        return Neighbourhood.of(observation, network, with_texts=True)

    @staticmethod
    def choose_words(scenes: Sequence[Neighbourhood]) -> list[str]:
        if not (words := Vocabulary.of(_texts(scenes)[:MOST_TEXTS], MOST_WORDS).words):
            raise NotApplicable(
                "the model needs the posts' text, and the dump has too little to find topics in"
            )
        return words

    def pretrain(self, scenes: Sequence[Neighbourhood]) -> None:
        super().pretrain(scenes)
        bags = self._bags(_texts(scenes)[:MOST_TEXTS])
        learn_topics(self.topics, cycle(bags[torch.randperm(len(bags))].split(STEP_TEXTS)))
        self.topics.requires_grad_(False)

    def digest(self, scenes: Sequence[Neighbourhood]) -> list[Neighbourhood]:
        places = {text: place for place, text in enumerate(_texts(scenes))}
        bags = self._bags(list(places))
        topics = (self.topics(bags) * bags.any(1, keepdim=True)).cpu()

        def with_topics(scene: Neighbourhood) -> Neighbourhood:
            own = topics[[places[text] for text in scene.texts]]
            tastes = preferences(own, scene.histories)[:, :TOPICS]
            return scene._replace(topics=torch.cat([own[:1], tastes]).numpy())

        return [with_topics(scene) for scene in scenes]

    def states(self, crowd: Crowd, examples: Examples) -> Tensor:
        topics = self.floats(np.stack([each.scene.topics[0] for each in examples])[crowd.cascade])
        tastes = self.floats(np.concatenate([each.scene.topics[1:] for each in examples]))
        now = crowd.shared, crowd.embeddings
        for layer in self.layers[:-1]:
            now = layer.states(crowd, *now, topics, tastes), layer.hidden(crowd, *now, tastes)
        return self.layers[-1].states(crowd, *now, topics, tastes)

    def _bags(self, texts: Sequence[str]) -> Tensor:
        return beside(self.bias, self.vocabulary.bags(texts))


def _texts(scenes: Sequence[Neighbourhood]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(each.texts for each in scenes)))
