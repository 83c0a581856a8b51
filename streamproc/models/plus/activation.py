"""PEG narrowed to one layer: how well a post suits the users whom its sharers expose it to.

With the post's topics theta, a user's preferences P_v, and each sharer u held at state 1:

    activation = sum_u sum_{v follows u} theta . P_v = theta . sum_u (sum_{v follows u} P_v)

The inner sum doesn't depend on the cascade, so a batch pays for each sharer's audience once.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from peg_core.graph import Graph
from peg_core.indexing import Groups, Numbering
from peg_core.sparse import beside, sum_rows
from streamproc.arrays import Floats, Rows

SESSION = 6  # posts in the short-term preference
FLOOR = 0.01  # keeps the logarithm of a sum finite


def preferences(post_topics: Tensor, histories: Rows) -> Tensor:
    """[posts, K], and [users, slots] of posts padded on the left with -1, -> [users, 2 K].

    The long-term preference, then the short-term one: the mean topics of all that a user shared, and of
    the newest. A blank post is counted in, so that a short history says less.
    """
    halves = []
    for slots in histories, histories[:, -SESSION:]:
        filled = slots >= 0
        counts = filled.sum(axis=1)
        weights = post_topics.new_tensor((1 / (counts + 1)).repeat(counts))
        halves.append(sum_rows(post_topics, slots[filled], counts, weights))
    return torch.cat(halves, dim=1)


def liking(topics: Tensor, preferences: Tensor) -> Tensor:
    """theta . P, in the long and the short term: [..., K], [..., 2 K] -> [..., 2]."""
    return (torch.unflatten(preferences, -1, (2, -1)) * topics[..., None, :]).sum(-1)


def activations(
    graph: Graph, adopters: Groups, topics: Tensor, covering: Callable[[Rows], Tensor], numbering: Numbering
) -> Floats:
    """[cascades, 4], as logarithms. `covering` gives a table of preferences that is right for some users.

    The number of exposures, then their mean liking: for any post, for this one in the long term, and for
    this one in the short term. A mean is NaN where nobody is exposed, or the post has no topics.
    """
    sharers, sharer_places = numbering.distinct(Groups.single(adopters.users))
    followers, audience_sizes = graph.audiences.neighbours(sharers.users)
    audiences = sum_rows(covering(followers), followers, audience_sizes)
    audiences = torch.cat([beside(audiences, audience_sizes)[:, None], audiences], dim=1)

    sums = sum_rows(audiences, sharer_places, np.diff(adopters.bounds))
    exposures, means = sums[:, :1], sums[:, 1:] / sums[:, :1]
    likings = liking(topics / topics.sum(1, keepdim=True), means)
    measures = torch.cat([exposures, means.sum(1, keepdim=True), likings], dim=1)
    return (measures + FLOOR).log().double().cpu().numpy()
