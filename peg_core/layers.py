"""The weights of the influence layers (Eq. 4 to 6), and the steps that involve no neighbours."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from peg_core.shape import Shape

FIRST_BIAS = -5.0
LEAST_TASTE = 0.01
MOST_SCORE = 15.0  # keeps exp(score) finite without a pass to find each softmax's maximum
LEAST_LOGIT = -20.0  # keeps a reached user's state above 0 in float32


class Gate(nn.Module):
    """Eq. 6, the new state of a user v who is not an adopter. Every layer has one.

    s_v' = tanh(sum_u s_u) sigmoid((1 - eta) s_v + eta sum_u W_s . [W e_u || W e_v] s_u + bias_window)
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.transform = nn.Linear(shape.embedding, shape.embedding, bias=False)  # W
        self.sway = nn.Parameter(0.01 * torch.randn(2, shape.embedding))  # W_s: u's half, then v's
        self.eta_logit = nn.Parameter(torch.zeros(()))
        self.bias = nn.Parameter(torch.full((shape.windows,), FIRST_BIAS))

    def halves(self, embeddings: Tensor) -> Tensor:
        """(a, b) such that W_s . [W e_u || W e_v] = a_u + b_v: [users, d] -> [2, users]."""
        return (self.sway @ self.transform.weight) @ embeddings.T

    def forward(self, state: Tensor | float, pull: Tensor, exposed: Tensor, bias: Tensor) -> Tensor:
        """`pull` is the sum that eta weighs, and `exposed` is tanh(sum_u s_u). All four broadcast."""
        eta = self.eta_logit.sigmoid()
        logit = torch.addcmul(bias + (1 - eta) * state, pull, eta)
        return logit.clamp_(min=LEAST_LOGIT).sigmoid_() * exposed


class Affinity(nn.Module):
    """How well a cascade's topics suit a user, added to the last gate's bias.

    kappa log(theta . softplus(U e_v + c)), where e_v is the user's preference before any layer
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.taste = nn.Linear(shape.embedding, shape.topics)
        self.strength = nn.Parameter(torch.ones(()))  # kappa

    def tastes(self, preferences: Tensor) -> Tensor:
        """How many times likelier than most a user is to share each topic: [users, d] -> [users, K]."""
        return F.softplus(self.taste(preferences), beta=4) + LEAST_TASTE

    def added_to(self, bias: Tensor, matches: Tensor) -> Tensor:
        """`matches` is theta . tastes."""
        return torch.addcmul(bias, self.strength, matches.log())


class Attention(nn.Module):
    """Eq. 4 and 5, a user's new embedding. The last layer has none, since nothing would read its result.

    alpha_vu = softmax_u LeakyReLU(w . [W e_u || W e_v])
    I_v = [sum_u s_u alpha_vu W e_u || Gamma(sum_u s_u) theta]
    e_v' = sigmoid(xi W e_v + (1 - xi) W_I I_v)
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.score = nn.Parameter(0.1 * torch.randn(2, shape.embedding))  # w: u's half, then v's
        self.influence = nn.Linear(shape.embedding + shape.topics, shape.embedding, bias=False)  # W_I
        self.xi_logit = nn.Parameter(torch.zeros(()))

    def halves(self, transformed: Tensor) -> Tensor:
        """Each user's score as u, and as v: W e [users, d] -> [2, users]."""
        return (self.score @ transformed.T).clamp(-MOST_SCORE, MOST_SCORE)

    @staticmethod
    def logits(source_scores: Tensor, target_scores: Tensor) -> Tensor:
        return F.leaky_relu_(source_scores + target_scores, 0.2)
