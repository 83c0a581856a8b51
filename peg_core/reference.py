"""PEG as the equations say it: one cascade, with messages along every edge of the whole graph.

It exists to check and to time `peg_core.fast`.
"""

import torch
from torch import Tensor
from torch_geometric.utils import scatter, softmax

from peg_core.layers import Attention, Gate
from peg_core.model import Activation, Cascades, Peg


def size(peg: Peg, edges: Tensor, preferences: Tensor, adopters: Tensor, cascade: Cascades) -> Tensor:
    """The final size [1] of one cascade.

    `edges` is [(followed u, follower v), edges], `preferences` [users, d] and `adopters` a mask [users].
    """
    e, s = preferences, adopters.to(preferences.dtype)
    for gate, attention in peg.inner_layers():
        h = gate.transform(e)
        e = _embedding(attention, edges, h, s, cascade.topics)
        s = _state(gate, edges, h, s, gate.bias[cascade.windows])[0].masked_fill(adopters, 1)
    gate = peg.last_gate
    matches = peg.affinity.tastes(preferences) @ cascade.topics[0]
    bias = peg.affinity.added_to(gate.bias[cascade.windows], matches)
    s, exposed = _state(gate, edges, gate.transform(e), s, bias)
    activation = Activation(s[~adopters].sum()[None], exposed[~adopters].sum()[None])
    return peg.size(cascade, activation, adopters.sum()[None], preferences[adopters].sum(0)[None])


def _embedding(attention: Attention, edges: Tensor, h: Tensor, s: Tensor, theta: Tensor) -> Tensor:
    """Eq. 4 and 5, where h = W e."""
    u, v = edges
    as_source, as_target = attention.halves(h)
    alpha = softmax(attention.logits(as_source[u], as_target[v]), v, num_nodes=len(h))
    social = scatter((s[u] * alpha)[:, None] * h[u], v, dim_size=len(h))
    reached = scatter(s[u], v, dim_size=len(h)) > 0
    influence = torch.cat([social, reached[:, None] * theta], dim=1)
    xi = attention.xi_logit.sigmoid()
    return torch.sigmoid(xi * h + (1 - xi) * attention.influence(influence))


def _state(gate: Gate, edges: Tensor, h: Tensor, s: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 6, where h = W e, and how exposed each user is."""
    u, v = edges
    sway = torch.cat([h[u], h[v]], dim=1) @ gate.sway.flatten()
    pull = scatter(sway * s[u], v, dim_size=len(h))
    exposed = scatter(s[u], v, dim_size=len(h)).tanh()
    return gate(s, pull, exposed, bias), exposed
