"""The neural topic model (Eq. 1 and 9).

A text is a bag [places] of word numbers from 1, padded with 0.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from peg_core.shape import Shape

HIDDEN = 32


class TopicModel(nn.Module):
    """LDA as a variational autoencoder, whose Dirichlet prior is approximated by a logistic normal."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.words = nn.EmbeddingBag(shape.words + 1, HIDDEN, mode="sum", padding_idx=0)
        self.posterior = nn.Linear(HIDDEN, 2 * shape.topics)
        self.states = nn.Parameter(0.01 * torch.randn(shape.topics, shape.topic_state))  # Phi
        self.word_logits = nn.Parameter(0.1 * torch.randn(shape.topics, shape.words))
        nn.init.normal_(self.words.weight, std=0.1)

    def forward(self, bags: Tensor) -> Tensor:
        """theta = softmax(mu): [texts, places] -> [texts, K]."""
        return self._encode(bags)[0].softmax(1)

    def beta(self) -> Tensor:
        """Each topic's distribution over the words: [K, |V|]."""
        return self.word_logits.softmax(1)

    def loss(self, bags: Tensor) -> Tensor:
        """The negative ELBO, averaged over the texts, with one sample of eps for each.

        -w . log(softmax(mu + eps Sigma^1/2) beta)
        + (Tr(Sigma'^-1 Sigma) + (mu' - mu) Sigma'^-1 (mu' - mu) - K + log |Sigma'| / |Sigma|) / 2
        """
        mean, log_variance = self._encode(bags)
        theta = (mean + torch.randn_like(mean) * (log_variance / 2).exp()).softmax(1)
        chances = F.pad(theta @ self.beta(), (1, 0), value=1.0)  # padding is certain, and costs nothing
        surprise = -chances.gather(1, bags.long()).log().sum(1)
        prior_mean, prior_variance = self._prior()
        spread = (log_variance.exp() + (prior_mean - mean) ** 2) / prior_variance
        divergence = (spread - 1 + prior_variance.log() - log_variance).sum(1) / 2
        return (surprise + divergence).mean()

    def _encode(self, bags: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_variance = self.posterior(self.words(bags).tanh()).chunk(2, dim=1)
        return mean, log_variance

    def _prior(self) -> tuple[Tensor, Tensor]:
        """mu'_k = log alpha_k - mean(log alpha),  Sigma'_kk = (1 - 2/K) / alpha_k + sum(1 / alpha) / K^2."""
        alpha = self.states.mean(1).softmax(0)
        count = len(alpha)
        return alpha.log() - alpha.log().mean(), (1 - 2 / count) / alpha + (1 / alpha).sum() / count**2


class WordProjection(nn.Module):
    """What PEG-T has for topics: softmax(W words), which only the error of the sizes trains."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.words = nn.EmbeddingBag(shape.words + 1, shape.topics, mode="sum", padding_idx=0)
        self.words.weight.data *= 0.3

    def forward(self, bags: Tensor) -> Tensor:
        logits: Tensor = self.words(bags)
        return logits.softmax(1)

    def loss(self, bags: Tensor) -> Tensor:
        return self.words.weight.new_zeros(())
