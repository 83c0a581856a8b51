"""Brings a new PEG to where joint training starts: topics and tastes that mean something."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from peg_core.model import Peg
from peg_core.sparse import beside, take
from peg_core.topics import TopicModel
from streamproc.arrays import Rows

TOPIC_STEPS, TOPIC_RATE = 300, 0.05
RIDGE = 1e-3


def learn_topics(topics: TopicModel, texts: Iterator[Tensor]) -> None:
    if not topics.word_logits.numel():
        return
    optimizer = torch.optim.Adam(topics.parameters(), TOPIC_RATE, fused=True)
    for bags in islice(texts, TOPIC_STEPS):
        optimizer.zero_grad()
        topics.loss(bags).backward()
        optimizer.step()


@torch.no_grad()
def learn_tastes(peg: Peg, bags: Tensor, histories: Rows) -> None:
    """Fit U and c by ridge regression, to foretell a history's newest topics from the posts before."""
    post_topics, histories = peg.topics(bags), histories[histories[:, -1] >= 0]
    before = np.pad(histories[:, :-1], ((0, 0), (1, 0)), constant_values=-1)
    preferences = peg.preference(post_topics, beside(post_topics, before)).double()
    features, newest = F.pad(preferences, (0, 1), value=1), take(post_topics, histories[:, -1]).double()
    penalty = RIDGE * (len(features) + 1) * torch.eye(features.shape[1]).to(features)
    lifts = newest / newest.mean(0) - 1
    weights = torch.linalg.solve(features.T @ features + penalty, features.T @ lifts)
    peg.affinity.taste.weight.copy_(weights[:-1].T)
    peg.affinity.taste.bias.copy_(weights[-1] + 1)
