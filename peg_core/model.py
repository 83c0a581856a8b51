"""PEG's weights, its final size (Eq. 7) and its joint loss (Eq. 8)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from peg_core.layers import Affinity, Attention, Gate
from peg_core.preference import Preference
from peg_core.shape import Shape
from peg_core.topics import TopicModel, WordProjection

MOST_LOG_RATE = 12.0
SCALES = 3


class Cascades(NamedTuple):
    """What PEG is told of each cascade, besides its adopters' places in the graph."""

    topics: Tensor  # [cascades, K]
    windows: Tensor  # [cascades], which of the model's windows this is
    observed: Tensor  # [cascades], reposters so far, known to the graph or not

    def part(self, cascades: slice) -> "Cascades":
        return Cascades(*(field[cascades] for field in self))


class Activation(NamedTuple):
    """The last layer, summed over all users but the adopters: each [cascades]."""

    inside: Tensor  # sum_v s_v, the reposts still expected from the users whom the layers reach
    exposed: Tensor  # sum_v tanh(sum_u s_u), how many are expected to see the post


class Outside(nn.Module):
    """The reposts to come from users whom the layers don't reach, for n observed so far:

    n exp(rate_window + slopes_window . (scales - centre_window) + w . [theta || the sharers' mean e])
    """

    centre: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.rate = nn.Parameter(torch.zeros(shape.windows))
        self.slopes = nn.Parameter(torch.zeros(shape.windows, SCALES))
        self.content = nn.Parameter(torch.zeros(shape.topics + shape.embedding))
        self.register_buffer("centre", torch.zeros(shape.windows, SCALES))

    def forward(self, cascades: Cascades, scales: Tensor, sharers: Tensor) -> Tensor:
        topics, windows, observed = cascades
        scale = ((scales - self.centre[windows]) * self.slopes[windows]).sum(1)
        log_rate = self.rate[windows] + scale + torch.cat([topics, sharers], dim=1) @ self.content
        return observed.clamp(min=1) * log_rate.clamp(max=MOST_LOG_RATE).exp()


class Peg(nn.Module):
    """One set of weights, which both `peg_core.reference` and `peg_core.fast` evaluate."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.topics = TopicModel(shape) if shape.topic_model else WordProjection(shape)
        self.preference = Preference(shape)
        self.inner_gates = nn.ModuleList(Gate(shape) for _ in range(shape.layers - 1))
        self.attentions = nn.ModuleList(Attention(shape) for _ in range(shape.layers - 1))
        self.last_gate = Gate(shape)
        self.affinity = Affinity(shape)
        self.outside = Outside(shape)

    @property
    def device(self) -> torch.device:
        return self.outside.rate.device

    def inner_layers(self) -> list[tuple[Gate, Attention]]:
        return list(zip(self.inner_gates, self.attentions, strict=True))  # type: ignore[arg-type]

    def scalars(self) -> list[nn.Parameter]:
        """The weights that act alone, and so need larger steps than the entries of a matrix."""
        gates = [self.last_gate, *(gate for gate, _ in self.inner_layers())]
        return [
            *(weight for gate in gates for weight in (gate.bias, gate.eta_logit)),
            *(attention.xi_logit for _, attention in self.inner_layers()),
            self.affinity.strength,
            self.outside.rate,
        ]

    def scales(self, cascades: Cascades, activation: Activation) -> Tensor:
        """The logs of the size, of the exposed for each reposter, and of how keen they are: [cascades, 3].

        Keenness is their mean chance to repost, over the chance that the bias alone gives.
        """
        observed, exposed = cascades.observed.clamp(min=1), activation.exposed + 1
        keen = activation.inside / self.last_gate.bias[cascades.windows].sigmoid() + 1
        return torch.stack([observed, exposed / observed, keen / exposed], dim=1).log()

    def size(self, cascades: Cascades, activation: Activation, known: Tensor, known_sum: Tensor) -> Tensor:
        """Observed + inside + outside: [cascades].

        `known` counts the adopters who are in the graph, and `known_sum` [cascades, d] adds up their
        preferences. The other sharers are strangers.
        """
        stranger = self.preference.stranger
        sharers = stranger + (known_sum - known[:, None] * stranger) / (cascades.observed[:, None] + 1)
        outside: Tensor = self.outside(cascades, self.scales(cascades, activation), sharers)
        return cascades.observed + activation.inside + outside

    def loss(self, sizes: Tensor, finals: Tensor, bags: Tensor, topic_weight: float) -> Tensor:
        """MRSE + lambda x the topic model's loss on these texts."""
        return mrse(sizes, finals) + topic_weight * self.topics.loss(bags)


def mrse(sizes: Tensor, finals: Tensor) -> Tensor:
    """A cascade whose reposts were all retracted is measured against a size of 1."""
    return (((sizes - finals) / finals.clamp(min=1)) ** 2).mean()
