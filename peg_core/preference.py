"""A user's long-term and short-term preferences, from the topics of what they shared (Eq. 2 and 3).

`topics` is [users, slots, K], oldest first. Where `filled` [users, slots] is false, it is zero.
"""

import torch
from torch import Tensor, nn

from peg_core.shape import Shape


class AsymmetricSvd(nn.Module):
    """h_i = sigmoid(W_h theta_i + b_h),  x_i = sigmoid(W_x h_i + b_x),  P_L = sum_i softmax(x)_i h_i."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.item = nn.Linear(shape.topics, shape.preference)
        self.score = nn.Linear(shape.preference, 1)
        nn.init.normal_(self.item.weight)

    def forward(self, topics: Tensor, filled: Tensor) -> Tensor:
        items = self.item(topics).sigmoid()
        return _average(items, self.score(items).squeeze(2).sigmoid().exp() * filled)


class BiLstm(nn.Module):
    """P_L = mean_i [forward h_i || backward h_i]."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.lstm = nn.LSTM(shape.topics, shape.preference // 2, batch_first=True, bidirectional=True)

    def forward(self, topics: Tensor, filled: Tensor) -> Tensor:
        return _average(_states(self.lstm, topics), filled.to(topics.dtype))


LONG_TERM = {"asvd": AsymmetricSvd, "bilstm": BiLstm}


class Preference(nn.Module):
    """e = [P_L || P_S], where P_S is an LSTM's last state over the newest tau slots.

    A half that the shape leaves out is zero. With neither half, every user is a stranger.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.session = shape.session
        self.long_term = LONG_TERM[shape.long_term](shape) if shape.long_term else None
        self.short_term = (
            nn.LSTM(shape.topics, shape.preference, batch_first=True) if shape.short_term else None
        )
        self.stranger = nn.Parameter(torch.zeros(shape.embedding))  # e of a user with no history

    def forward(self, post_topics: Tensor, histories: Tensor) -> Tensor:
        """[posts, K], and [users, slots] of posts padded on the left with -1, -> [users, d]."""
        if not len(histories) or not (self.long_term or self.short_term):
            return self.stranger.repeat(len(histories), 1)
        filled = histories >= 0
        table = nn.functional.pad(post_topics, (0, 0, 1, 0))
        topics = table.index_select(0, histories.flatten() + 1).view(*histories.shape, -1)
        long_term = short_term = topics.new_zeros(len(histories), len(self.stranger) // 2)
        if self.long_term:
            long_term = self.long_term(topics, filled)
        if self.short_term:
            short_term = _states(self.short_term, topics[:, -self.session :])[:, -1]
        return torch.cat([long_term, short_term], dim=1).where(filled[:, -1:], self.stranger)


def _average(items: Tensor, weights: Tensor) -> Tensor:
    """Weights are 0 or at least 1, so the clamp only acts on an empty history."""
    return (items * (weights / weights.sum(1, keepdim=True).clamp(min=1)).unsqueeze(2)).sum(1)


def _states(lstm: nn.LSTM, topics: Tensor) -> Tensor:
    # cuDNN's default, TF32, keeps three digits: a GPU's forecasts would differ from a CPU's.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        states: Tensor = lstm(topics)[0]
    return states
