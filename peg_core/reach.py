"""Finds the part of the graph that a batch of cascades reaches, as indices for `peg_core.fast`.

A *pair* is a user within some hops of one cascade's adopters: only pairs have states of their own.
A layer reads embeddings from *nodes*: first one for each pair that an earlier layer changed, then one for
each user, shared by all cascades.
"""

from typing import NamedTuple

import numpy as np

from peg_core.arrays import Ints, Rows, offsets
from peg_core.graph import Graph
from peg_core.indexing import Groups, Numbering, Roll, transpose
from peg_core.ragged import Ragged

# Rough costs, in listed edges: of a pair, of a row of the last layer, and of an edge and a row in one lane.
PAIR, ROW, LANE_EDGE, LANE_ROW = 25.0, 4.0, 0.03, 0.5


class TooLarge(MemoryError):
    """These cascades reach too much to be evaluated together."""


class Step(NamedTuple):
    """One hop, from sources to targets. The sources are targets too. Each edge is listed from both ends."""

    reached: Groups  # the targets
    kept: Rows  # [sources], as targets
    targets: Rows  # [edges], by source
    fan_out: Ints  # [sources]
    sources: Rows  # [edges], by target
    fan_in: Ints  # [targets]


class Hop(NamedTuple):
    """An inner layer: a step between pairs, and the softmaxes over all whom its targets follow."""

    step: Step
    nodes: Rows  # [targets]
    softmaxes: Rows  # [targets]
    listeners: Rows  # [softmaxes], the node that attends
    speakers: Rows  # the nodes that it attends to, by softmax
    speaker_counts: Ints  # [softmaxes]


class Reach(NamedTuple):
    """The last layer's state is [rows, lanes], a row being a target of `last`.

    Cascades that overlap share one row for each user, and have a lane each. Others have their own rows.
    """

    users: Rows  # [users], as rows of the graph
    adopters: Groups  # the first pairs, by cascade
    adopter_nodes: Rows
    hops: list[Hop]
    last: Step
    lanes: int
    pair_sources: Rows  # [pairs], each of the final pairs as a source of `last`
    row_nodes: Rows  # [rows]


class Extractor:
    """Keeps the scratch space of extraction. Not for two threads at once."""

    def __init__(self, layers: int) -> None:
        self.layers = layers
        self.numbering = Numbering()

    def reach(
        self, graph: Graph, adopters: Groups, budget: float = np.inf, lanes: int | None = None
    ) -> Reach:
        """`lanes` is 1 or the number of cascades: by default, whichever costs less.

        Raises TooLarge if there are several cascades, and a layer would cost more than `budget` edges.
        """
        cascades = len(adopters.bounds) - 1
        budget = budget if cascades > 1 else np.inf
        levels, steps = [self.numbering.distinct(adopters)[0]], []
        for _ in range(self.layers - 1):
            if graph.follower_counts(levels[-1].users).sum() * PAIR > budget:
                raise TooLarge
            steps.append(self._step(graph, levels[-1]))
            levels.append(steps[-1].reached)
        pairs = levels[-1]
        shared, pair_sources = self.numbering.distinct(Groups.single(pairs.users))
        costs = {cascades: _cost(graph, shared, cascades), 1: _cost(graph, pairs, 1)}
        lanes = lanes or min(costs, key=costs.__getitem__)
        if costs[lanes] > budget:
            raise TooLarge
        if lanes == 1:
            shared, pair_sources = pairs, np.arange(len(pairs.users), dtype=np.int32)
        last = self._step(graph, shared)

        roll = Roll(self.numbering)
        row_nodes, adopter_nodes = roll.numbers(last.reached.users), roll.numbers(levels[0].users)
        hops = [self._first_hop(graph, roll, step) for step in steps[:1]]
        hops += [self._later_hop(graph, roll, *each) for each in zip(levels[1:-1], steps[1:], strict=True)]
        return Reach(roll.users, levels[0], adopter_nodes, hops, last, lanes, pair_sources, row_nodes)

    def _step(self, graph: Graph, sources: Groups) -> Step:
        audience, fan_out = neighbours(graph.audiences, sources)
        reached, kept, targets = self.numbering.union(sources, audience)
        return Step(reached, kept, targets, fan_out, *transpose(targets, fan_out, len(reached.users)))

    def _first_hop(self, graph: Graph, roll: Roll, step: Step) -> Hop:
        """No embedding has changed yet, so all cascades share each user's softmax."""
        listeners, softmaxes = self.numbering.distinct(Groups.single(step.reached.users))
        speakers, counts = graph.sources.neighbours(listeners.users)
        nodes = roll.numbers(listeners.users)
        return Hop(step, nodes[softmaxes], softmaxes, nodes, roll.numbers(speakers), counts)

    def _later_hop(self, graph: Graph, roll: Roll, changed: Groups, step: Step) -> Hop:
        speakers, counts = neighbours(graph.sources, step.reached)
        heard, own, places = self.numbering.union(changed, speakers)
        nodes, heard_nodes = (roll.numbers(each.users) + len(own) for each in (step.reached, heard))
        heard_nodes[own] = nodes[step.kept] = np.arange(len(own))
        return Hop(step, nodes, np.arange(len(nodes), dtype=np.int32), nodes, heard_nodes[places], counts)


def neighbours(side: Ragged, groups: Groups) -> tuple[Groups, Ints]:
    users, sizes = side.neighbours(groups.users)
    return Groups(users, offsets(sizes)[groups.bounds]), sizes


def _cost(graph: Graph, sources: Groups, lanes: int) -> float:
    edges = int(graph.follower_counts(sources.users).sum())
    rows = min(edges + len(sources.users), len(graph.audiences.heads) * (len(sources.bounds) - 1))
    return edges * (1 + LANE_EDGE * lanes) + rows * (ROW + LANE_ROW * lanes)
