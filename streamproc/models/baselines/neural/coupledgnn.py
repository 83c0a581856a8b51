"""CoupledGNN (Cao et al., WSDM 2020): users' states s and influences r, each steering the other's spread.

With x marking the sharers, and u ranging over those whom v follows, each layer computes:

    a_v  = sum_u LeakyReLU(beta . [W r_v, W r_u]) s_u + p_v
    s_v' = x_v + (1 - x_v) ELU(mu_s s_v + mu_a a_v)
    r_v' = tanh(zeta_r W r_v + zeta_b sum_u gate(s_u) alpha_vu W r_u)

where alpha_vu = softmax_u LeakyReLU(gamma . [W r_v, W r_u]). The self-activation p_v is read from r_v.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from peg_core.layers import MOST_SCORE
from peg_core.sparse import take
from streamproc.models.baselines.neural.neighbourhood import HOPS, Neighbourhood
from streamproc.models.baselines.neural.spreading import Crowd, Examples, Spreading
from streamproc.models.baselines.neural.users import WIDTH
from streamproc.models.interface import Observation
from streamproc.state.network import Network

FIRST_SWAY = 0.2  # beta's bias, so that states start by spreading
LEAK = 0.2


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.transform = nn.Linear(WIDTH, WIDTH, bias=False)  # W
        self.scores = nn.Parameter(0.03 * torch.randn(5, WIDTH))  # beta's halves, gamma's halves, p
        self.sway = nn.Parameter(torch.tensor(FIRST_SWAY))
        self.gate = nn.Sequential(nn.Linear(1, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1), nn.Sigmoid())
        self.mu, self.zeta = nn.Parameter(torch.ones(2)), nn.Parameter(torch.ones(2))

    def states(self, crowd: Crowd, states: Tensor, influences: Tensor) -> Tensor:
        as_source, as_target, _, _, own = self.scores @ self.transform(influences).T
        sway = F.leaky_relu(take(as_source, crowd.sources) + take(as_target, crowd.targets) + self.sway, LEAK)
        pull = crowd.gather(sway * take(states, crowd.sources)) + own
        return crowd.shared + (1 - crowd.shared) * F.elu(self.mu[0] * states + self.mu[1] * pull)

    def influences(self, crowd: Crowd, states: Tensor, influences: Tensor) -> Tensor:
        transformed = self.transform(influences)
        _, _, as_source, as_target, _ = self.scores @ transformed.T
        logits = F.leaky_relu(take(as_source, crowd.sources) + take(as_target, crowd.targets), LEAK)
        odds = logits.clamp(-MOST_SCORE, MOST_SCORE).exp()
        alphas = odds / take(crowd.gather(odds), crowd.targets)
        heard = crowd.gather(alphas[:, None] * take(self.gate(states[:, None]) * transformed, crowd.sources))
        return torch.tanh(self.zeta[0] * transformed + self.zeta[1] * heard)


class CoupledGnn(Spreading):
    def __init__(self, windows_s: tuple[float, ...], words: list[str]) -> None:
        super().__init__(windows_s, words)
        self.layers = [Layer() for _ in range(HOPS)]
        self.weights = nn.ModuleList(self.layers)

    @staticmethod
    def read(observation: Observation, network: Network) -> Neighbourhood:
        return Neighbourhood.of(observation, network)

    def states(self, crowd: Crowd, examples: Examples) -> Tensor:
        now = crowd.shared, crowd.embeddings
        for layer in self.layers[:-1]:
            now = layer.states(crowd, *now), layer.influences(crowd, *now)
        return self.layers[-1].states(crowd, *now).tanh()
