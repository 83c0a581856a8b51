"""PEG for a batch of cascades, touching only what they reach. It equals `peg_core.reference`."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from peg_core.arrays import Rows, offsets
from peg_core.indexing import owners
from peg_core.layers import Attention, Gate
from peg_core.model import Cascades, Peg
from peg_core.reach import Hop, Reach
from peg_core.sparse import beside, push, sum_by, sum_rows, take


class Forecast(NamedTuple):
    sizes: Tensor  # [cascades]
    inside: Tensor  # [cascades], the reposts still expected from the users who are reached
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

    chances = _chances(peg.last_gate, reach, shared, pairs, cascades.windows)
    if reach.lanes > 1:
        inside = chances.sum(0)
    else:  # a running sum of many rows needs the extra digits
        inside = sum_by(chances[:, 0].double(), reach.last.reached.owners(), count).to(chances.dtype)
    counts, sums = (sum_by(each, first.cascades, count) for each in (first.states, first.embeddings))
    return Forecast(peg.size(cascades, inside, counts, sums), inside, chances)


def _states(gate: Gate, hop: Hop, nodes: Tensor, states: Tensor, bias: Tensor) -> Tensor:
    """Eq. 6 for the hop's targets. Its sum splits into sum(a_u s_u) + b_v sum(s_u)."""
    a, b = gate.halves(nodes)
    sway = take(a, hop.nodes[hop.step.kept]) * states
    pull, exposure = push(torch.stack([sway, states], dim=1), hop.step).T.contiguous()
    before = sum_by(states, hop.step.kept, len(hop.nodes))
    after: Tensor = gate(before, torch.addcmul(pull, take(b, hop.nodes), exposure), exposure, bias)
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


def _chances(gate: Gate, reach: Reach, shared: Tensor, pairs: Pairs, windows: Tensor) -> Tensor:
    """Eq. 6 for the last layer: [rows, lanes]. All rows are first taken for users with shared embeddings."""
    step, lanes, bias = reach.last, reach.lanes, gate.bias[windows]
    pair_lanes = pairs.cascades % lanes
    a, b = gate.halves(pairs.embeddings)
    places = beside(a, reach.pair_sources.astype(np.int64) * 2 * lanes + pair_lanes)
    values = a.new_zeros(len(step.kept) * 2 * lanes)
    values.index_copy_(0, places, a * pairs.states).index_copy_(0, places + lanes, pairs.states)
    sums = push(values.view(-1, 2 * lanes), step)
    pull, exposure = sums.split(lanes, dim=1)

    shared_b = take(gate.halves(shared)[1], reach.row_nodes)[:, None]
    row_bias = bias if lanes > 1 else take(bias, step.reached.owners())[:, None]
    chances: Tensor = gate(0.0, torch.addcmul(pull, shared_b, exposure), exposure, row_bias)

    rows = step.kept[reach.pair_sources].astype(np.int64)
    pull, exposure = (take(sums.flatten(), (2 * rows + half) * lanes + pair_lanes) for half in range(2))
    own = gate(pairs.states, torch.addcmul(pull, b, exposure), exposure, take(bias, pairs.cascades))
    own.index_fill_(0, beside(own, pairs.adopters).long(), 0)
    chances.view(-1).index_copy_(0, beside(own, rows * lanes + pair_lanes), own)
    return chances
