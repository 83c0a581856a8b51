"""PEG for a batch of cascades, touching only what they reach. It equals `peg_core.reference`."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from peg_core.arrays import Rows, offsets
from peg_core.indexing import owners
from peg_core.layers import Attention, Gate
from peg_core.model import Activation, Cascades, Peg
from peg_core.reach import Hop, Reach
from peg_core.sparse import beside, push, sum_by, sum_rows, take


class Forecast(NamedTuple):
    sizes: Tensor  # [cascades]
    activation: Activation
    chances: Tensor  # [rows, lanes], the last layer's states, with 0 for adopters


class Pairs(NamedTuple):
    """What differs between cascades, after some layers."""

    embeddings: Tensor  # [pairs, d]
    states: Tensor  # [pairs]
    cascades: Rows  # [pairs]
    adopters: Rows  # the pairs that are adopters


def forecast(peg: Peg, reach: Reach, preferences: Tensor, cascades: Cascades) -> Forecast:
    """`preferences` is [reach.users, d]."""
    count, known = len(cascades.observed), len(reach.adopter_nodes)
    shared = preferences  # the embeddings of users with no active neighbour
    pairs = first = Pairs(
        take(shared, reach.adopter_nodes),
        shared.new_ones(known),
        reach.adopters.owners(),
        np.arange(known, dtype=np.int32),
    )
    for (gate, attention), hop in zip(peg.inner_layers(), reach.hops, strict=True):
        nodes = shared if pairs is first else torch.cat([pairs.embeddings, shared])
        transformed, owner = gate.transform(nodes), hop.step.reached.owners()
        adopters = hop.step.kept[pairs.adopters]
        states = _states(gate, hop, nodes, pairs.states, take(gate.bias[cascades.windows], owner))
        embeddings = _embeddings(attention, hop, transformed, pairs.states, cascades.topics, owner)
        pairs = Pairs(embeddings, states.index_fill(0, beside(states, adopters).long(), 1), owner, adopters)
        shared = torch.sigmoid(attention.xi_logit.sigmoid() * transformed[len(nodes) - len(shared) :])

    bias = _last_bias(peg, reach, preferences, cascades)
    chances, exposed = _chances(peg.last_gate, reach, shared, pairs, bias)
    activation = Activation(_totals(chances, reach), _totals(exposed, reach))
    counts, sums = (sum_by(each, first.cascades, count) for each in (first.states, first.embeddings))
    return Forecast(peg.size(cascades, activation, counts, sums), activation, chances)


def _states(gate: Gate, hop: Hop, nodes: Tensor, states: Tensor, bias: Tensor) -> Tensor:
    """Eq. 6 for the hop's targets. Its sum splits into sum(a_u s_u) + b_v sum(s_u)."""
    a, b = gate.halves(nodes)
    sway = take(a, hop.nodes[hop.step.kept]) * states
    pull, exposure = push(torch.stack([sway, states], dim=1), hop.step).T.contiguous()
    before = sum_by(states, hop.step.kept, len(hop.nodes))
    after: Tensor = gate(before, torch.addcmul(pull, take(b, hop.nodes), exposure), exposure.tanh(), bias)
    return after


def _alphas(attention: Attention, hop: Hop, transformed: Tensor, targets: Rows) -> Tensor:
    """The attention on each of the hop's edges, whose `targets` these are."""
    as_source, as_target = attention.halves(transformed)
    softmaxes = owners(hop.speaker_counts)
    heard = attention.logits(take(as_source, hop.speakers), take(take(as_target, hop.listeners), softmaxes))
    totals = sum_by(heard.exp().double(), softmaxes, len(hop.listeners)).to(heard.dtype)
    source_nodes = hop.nodes[hop.step.kept][hop.step.sources]
    logits = attention.logits(take(as_source, source_nodes), take(as_target, hop.nodes[targets]))
    return logits.exp() / take(totals, hop.softmaxes[targets])


def _embeddings(
    attention: Attention, hop: Hop, transformed: Tensor, states: Tensor, topics: Tensor, cascades: Rows
) -> Tensor:
    """Eq. 4 and 5 for the hop's targets: [targets, d].

    With W_I applied before the sum, what the sigmoid takes is one weighted sum of rows of a small table:
    a row for each edge into the target, then the target's own row, then its cascade's topics' (or zeros).
    """
    step, xi = hop.step, attention.xi_logit.sigmoid()
    social, topical = ((1 - xi) * attention.influence.weight).split(transformed.shape[1], dim=1)
    spoken = take(transformed, hop.nodes[step.kept]) @ social.T
    table = torch.cat([spoken, xi * transformed, topics @ topical.T, torch.zeros_like(transformed[:1])])

    targets, ends = owners(step.fan_in), offsets(step.fan_in + 2)[1:]
    edge_places = np.arange(len(targets)) + 2 * targets
    rows = np.empty(len(targets) + 2 * len(ends), np.int32)
    rows[edge_places] = step.sources
    rows[ends - 2] = len(spoken) + hop.nodes
    rows[ends - 1] = np.where(step.fan_in > 0, len(spoken) + len(transformed) + cascades, len(table) - 1)
    messages = take(states, step.sources) * _alphas(attention, hop, transformed, targets)
    weights = states.new_ones(len(rows)).index_copy_(0, beside(states, edge_places), messages)
    return sum_rows(table, rows, step.fan_in + 2, weights).sigmoid_()


def _last_bias(peg: Peg, reach: Reach, preferences: Tensor, cascades: Cascades) -> Tensor:
    """The window's bias plus the user's affinity: [rows, lanes]."""
    bias = peg.last_gate.bias[cascades.windows]
    tastes = take(peg.affinity.tastes(preferences), reach.row_nodes)
    if reach.lanes > 1:
        matches = tastes @ cascades.topics.T
    else:
        owner = reach.last.reached.owners()
        bias, matches = (
            take(bias, owner)[:, None],
            (tastes * take(cascades.topics, owner)).sum(1, keepdim=True),
        )
    return peg.affinity.added_to(bias, matches)


def _chances(gate: Gate, reach: Reach, shared: Tensor, pairs: Pairs, bias: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 6 for the last layer, and how exposed each user is: both [rows, lanes], and 0 for adopters.

    Every cell is first worked out as a user with a shared embedding. The pairs' cells are then replaced.
    """
    step, lanes = reach.last, reach.lanes
    a, b = gate.halves(pairs.embeddings)
    source_cells = beside(a, reach.pair_sources.astype(np.int64) * lanes + pairs.cascades % lanes)
    cells = beside(a, step.kept[reach.pair_sources].astype(np.int64) * lanes + pairs.cascades % lanes)
    pull, exposure = (
        push(a.new_zeros(len(step.kept) * lanes).index_copy_(0, source_cells, each).view(-1, lanes), step)
        for each in (a * pairs.states, pairs.states)
    )
    exposed = exposure.flatten().index_fill(0, take(cells, pairs.adopters), 0).tanh_().view(-1, lanes)
    shared_b = take(gate.halves(shared)[1], reach.row_nodes)[:, None]
    chances: Tensor = gate(0.0, torch.addcmul(pull, shared_b, exposure), exposed, bias)

    pull, exposure, own_exposed, bias = (
        each.flatten().index_select(0, cells) for each in (pull, exposure, exposed, bias)
    )
    chances.view(-1).index_copy_(
        0, cells, gate(pairs.states, torch.addcmul(pull, b, exposure), own_exposed, bias)
    )
    return chances, exposed


def _totals(cells: Tensor, reach: Reach) -> Tensor:
    """[rows, lanes] -> [cascades]."""
    if reach.lanes > 1:
        return cells.sum(0)
    rows = reach.last.reached  # a running sum of many needs the extra digits
    return sum_by(cells[:, 0].double(), rows.owners(), len(rows.bounds) - 1).to(cells.dtype)
