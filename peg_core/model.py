"""PEG's weights, its final size (Eq. 7) and its joint loss (Eq. 8)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from peg_core.layers import Attention, Gate
from peg_core.preference import Preference
from peg_core.shape import Shape
from peg_core.topics import TopicModel

TOPIC_WEIGHT = 0.1  # lambda
MOST_LOG_RATE = 12.0


class Cascades(NamedTuple):
    """What PEG is told of each cascade, besides its adopters' places in the graph."""

    topics: Tensor  # [cascades, K]
    windows: Tensor  # [cascades], which of the model's windows this is
    observed: Tensor  # [cascades], reposters so far, known to the graph or not

    def part(self, cascades: slice) -> "Cascades":
        return Cascades(*(field[cascades] for field in self))


class Outside(nn.Module):
    """The reposts to come from users whom the layers don't reach, for n observed and m expected inside:

    n exp(rate_window + slopes_window . ([log n, log (1 + m) / n] - centre_window) + w . [theta || mean e])
    """

    centre: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.rate = nn.Parameter(torch.zeros(shape.windows))
        self.slopes = nn.Parameter(torch.zeros(shape.windows, 2))
        self.taste = nn.Parameter(torch.zeros(shape.topics + shape.embedding))
        self.register_buffer("centre", torch.zeros(shape.windows, 2))

    @staticmethod
    def scales(observed: Tensor, inside: Tensor) -> Tensor:
        size = observed.clamp(min=1).log()
        return torch.stack([size, inside.log1p() - size], dim=1)

    def forward(self, cascades: Cascades, inside: Tensor, sharers: Tensor) -> Tensor:
        topics, windows, observed = cascades
        scale = (self.slopes[windows] * (self.scales(observed, inside) - self.centre[windows])).sum(1)
        log_rate = self.rate[windows] + scale + torch.cat([topics, sharers], dim=1) @ self.taste
        return observed.clamp(min=1) * log_rate.clamp(max=MOST_LOG_RATE).exp()


class Peg(nn.Module):
    """One set of weights, which both `peg_core.reference` and `peg_core.fast` evaluate."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.topics = TopicModel(shape)
        self.preference = Preference(shape)
        self.inner_gates = nn.ModuleList(Gate(shape) for _ in range(shape.layers - 1))
        self.attentions = nn.ModuleList(Attention(shape) for _ in range(shape.layers - 1))
        self.last_gate = Gate(shape)
        self.outside = Outside(shape)

    @property
    def device(self) -> torch.device:
        return self.outside.rate.device

    def inner_layers(self) -> list[tuple[Gate, Attention]]:
        return list(zip(self.inner_gates, self.attentions, strict=True))  # type: ignore[arg-type]

    def size(self, cascades: Cascades, inside: Tensor, known: Tensor, known_sum: Tensor) -> Tensor:
        """Observed + inside + outside: [cascades].

        `inside` sums the last states of all but the adopters. `known` counts the adopters who are in the
        graph, and `known_sum` [cascades, d] adds up their preferences. The other sharers are strangers.
        """
        stranger = self.preference.stranger
        sharers = stranger + (known_sum - known[:, None] * stranger) / (cascades.observed[:, None] + 1)
        outside: Tensor = self.outside(cascades, inside, sharers)
        return cascades.observed + inside + outside

    def loss(self, sizes: Tensor, finals: Tensor, bags: Tensor) -> Tensor:
        """MRSE + lambda x the topic model's loss on these texts."""
        return mrse(sizes, finals) + TOPIC_WEIGHT * self.topics.loss(bags)


def mrse(sizes: Tensor, finals: Tensor) -> Tensor:
    """A cascade whose reposts were all retracted is measured against a size of 1."""
    return (((sizes - finals) / finals.clamp(min=1)) ** 2).mean()
