"""Brings a new PEG to where joint training starts: topics and tastes that mean something, sane sizes."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from scipy.optimize import least_squares
from torch import Tensor
from torch.nn import functional as F

from peg_core.model import SCALES, Peg
from peg_core.sparse import beside, take
from peg_core.topics import TopicModel
from streamproc.arrays import Floats, Rows
from streamproc.models.peg.examples import Outcome

TOPIC_STEPS, TOPIC_RATE = 300, 0.05
RIDGE = 1e-3
PRIOR, MOST_SHIFT = 0.2, 10.0  # hold near 0 what the examples leave open, such as a window that has none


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
    weights = torch.linalg.solve(features.T @ features + penalty, features.T @ (newest - newest.mean(0)))
    peg.affinity.taste.weight.copy_(peg.shape.topics * weights[:-1].T)
    peg.affinity.taste.bias.copy_(peg.shape.topics * weights[-1])


@torch.no_grad()
def calibrate(peg: Peg, outcomes: Iterable[Outcome]) -> None:
    """Fit the last biases and the outside term's rates and slopes for MRSE, with all else held.

    The last layer's states are still small, so adding to its bias multiplies them by the exponential.
    """
    parts = [
        (
            *each.cascades[1:],
            each.forecast.activation.inside,
            each.finals,
            peg.scales(each.cascades, each.forecast.activation),
        )
        for each in outcomes
    ]
    windows, observed, inside, finals, scales = (
        torch.cat(each).cpu().numpy() for each in zip(*parts, strict=True)
    )
    count = peg.shape.windows
    members = windows == np.arange(count)[:, None]
    centre = members @ scales / members.sum(axis=1, keepdims=True).clip(min=1)
    scales = scales - centre[windows]

    def errors(weights: Floats) -> Floats:
        shifts, rates, slopes = np.split(weights, [count, 2 * count])
        growth = inside * np.exp(shifts[windows]) + observed * np.exp(rates[windows] + scales @ slopes)
        return np.concatenate([(observed + growth - finals) / finals.clip(min=1), PRIOR * weights])

    fitted = least_squares(errors, np.zeros(2 * count + SCALES), bounds=(-MOST_SHIFT, MOST_SHIFT)).x
    shifts, rates, slopes = beside(peg.outside.rate, fitted).split([count, count, SCALES])
    peg.last_gate.bias.add_(shifts)
    peg.outside.rate.copy_(rates)
    peg.outside.slopes.copy_(slopes)
    peg.outside.centre.copy_(torch.from_numpy(centre))
