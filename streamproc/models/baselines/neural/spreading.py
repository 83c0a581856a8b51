"""What CoupledGNN and TSGNN share: from users' states to a size, and from the size to a loss.

    chance_v = state_v sigmoid(bias_window)
    size     = observed + sum_v weight_v chance_v + outside
    loss     = MRSE + USER_WEIGHT x the cross-entropy of the chances

The bias and the outside term are the mending that PEG has too.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from peg_core.arrays import offsets
from peg_core.indexing import owners
from peg_core.layers import FIRST_BIAS
from peg_core.model import Cascades, Outside, mrse
from peg_core.shape import Shape
from peg_core.sparse import sum_by
from streamproc.arrays import Rows
from streamproc.models.baselines.neural.neighbourhood import Neighbourhood
from streamproc.models.baselines.neural.net import Example, Net, batches
from streamproc.models.baselines.neural.users import WIDTH, Users
from streamproc.models.peg import calibration

USER_WEIGHT = 0.5
LEAST_CHANCE = 1e-6

Examples = Sequence[Example[Neighbourhood]]


class Crowd(NamedTuple):
    """A batch's neighbourhoods, side by side."""

    embeddings: Tensor  # [users, WIDTH]
    shared: Tensor  # [users], 1 for a sharer
    weights: Tensor  # [users]
    cascade: Rows  # [users]
    sources: Rows  # [edges]
    targets: Rows  # [edges]

    def gather(self, messages: Tensor) -> Tensor:
        """The sum over the edges into each user: [edges, ...] -> [users, ...]."""
        return sum_by(messages, self.targets, len(self.cascade))


class Forecast(NamedTuple):
    sizes: Tensor
    cascades: Cascades
    inside: Tensor
    scales: Tensor
    crowd: Crowd
    chances: Tensor  # [users]


class Spreading(Net[Neighbourhood]):
    def __init__(self, windows_s: tuple[float, ...], words: list[str], topics: int = 0) -> None:
        super().__init__(windows_s, words)
        self.bias = nn.Parameter(torch.full((len(windows_s),), FIRST_BIAS))
        self.outside = Outside(Shape(topics=topics, preference=WIDTH // 2, windows=len(windows_s)))
        self.outside.slopes.requires_grad_(False)  # descent would undo the shrinking that validation chose

    @abstractmethod
    def states(self, crowd: Crowd, examples: Examples) -> Tensor:
        """After the last layer, and at most 1: [users]."""

    @torch.no_grad()
    def calibrate(self, training: Examples, validation: Examples) -> None:
        calibration.fit_outside(self.outside, self.bias, self._table(training), self._table(validation))

    def sizes(self, examples: Examples) -> Tensor:
        return self._forecast(examples).sizes

    def error(self, sizes: Tensor, examples: Examples) -> Tensor:
        return mrse(sizes, self.floats([each.final for each in examples]))

    def loss(self, examples: Examples) -> Tensor:
        sizes, *_, crowd, chances = self._forecast(examples)
        reposted = self.floats(np.concatenate([each.reposted for each in examples]))
        surprise = F.binary_cross_entropy(chances.nan_to_num(), reposted, crowd.weights, reduction="sum")
        return self.error(sizes, examples) + USER_WEIGHT * surprise / crowd.weights.sum().clamp(min=1)

    def _forecast(self, examples: Examples) -> Forecast:
        crowd, count = self._crowd([each.scene for each in examples]), len(examples)
        topics = self.floats(np.stack([each.scene.topics[0] for each in examples]))
        cascades = self.cascades(examples)._replace(topics=topics)

        states, level = self.states(crowd, examples).clamp(min=0), self.bias[cascades.windows].sigmoid()
        heard = crowd.gather(crowd.shared[crowd.sources]).tanh()
        exposed, active = (sum_by(crowd.weights * each, crowd.cascade, count) for each in (heard, states))
        seen, inside = cascades.observed, level * active
        scales = torch.stack([seen, (exposed + 1) / seen, (active + 1) / (exposed + 1)], dim=1).log()
        sharers = sum_by(crowd.embeddings * crowd.shared[:, None], crowd.cascade, count) / (seen[:, None] + 1)
        sizes = seen + inside + self.outside(cascades, scales, sharers)
        chances = (states * level[crowd.cascade]).clamp(LEAST_CHANCE, 1 - LEAST_CHANCE)
        return Forecast(sizes, cascades, inside, scales, crowd, chances)

    def _crowd(self, scenes: Sequence[Neighbourhood]) -> Crowd:
        counts = np.array([len(each.weights) for each in scenes])
        starts = offsets(counts)[:-1].tolist()
        sources, targets = np.hstack([each.edges + start for each, start in zip(scenes, starts, strict=True)])
        weights = self.floats(np.concatenate([each.weights for each in scenes]))
        embeddings = self.embedding(Users.join([each.users for each in scenes]))
        return Crowd(embeddings, (weights == 0).to(weights), weights, owners(counts), sources, targets)

    def _table(self, examples: Examples) -> calibration.Table:
        parts = [
            (each.cascades.windows, each.cascades.observed, each.inside, each.scales)
            for each in map(self._forecast, batches(examples))
        ]
        windows, observed, inside, scales = (
            torch.cat(each).cpu().numpy() for each in zip(*parts, strict=True)
        )
        return calibration.Table(
            windows, observed, inside, np.array([each.final for each in examples]), scales
        )
