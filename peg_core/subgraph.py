"""Frozen copies of the part of a graph that some cascades can reach."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from peg_core.arrays import Rows, offsets
from peg_core.graph import Graph
from peg_core.indexing import Numbering, Roll
from peg_core.ragged import Ragged


class Subgraph(NamedTuple):
    """Users are numbered from 0. Only the first few, whom the inner layers change, have their edges."""

    users: int
    sources: Rows
    source_counts: Rows
    audiences: Rows
    audience_counts: Rows


def around(graph: Graph, adopters: Rows, layers: int, numbering: Numbering) -> tuple[Subgraph, Rows, Rows]:
    """All that so many layers read for these adopters, the rows of its users, and the adopters' numbers."""
    roll = Roll(numbering)
    numbers = roll.numbers(adopters)
    for _ in range(layers - 1):
        roll.numbers(graph.audiences.neighbours(roll.users)[0])
    lists = [side.neighbours(roll.users) for side in (graph.sources, graph.audiences)]
    parts = [part for users, counts in lists for part in (roll.numbers(users), counts.astype(np.int32))]
    return Subgraph(len(roll.users), *(part.copy() for part in parts)), roll.users, numbers.copy()


def side_by_side(parts: Sequence[Subgraph]) -> tuple[Graph, list[int]]:
    """One graph with no edges between the parts, and the row at which each part begins."""
    *starts, users = offsets(np.array([part.users for part in parts])).tolist()
    counts = np.zeros((2, users), np.int32)
    for part, start in zip(parts, starts, strict=True):
        counts[:, start : start + len(part.source_counts)] = part.source_counts, part.audience_counts
    sources = np.concatenate([part.sources + start for part, start in zip(parts, starts, strict=True)])
    audiences = np.concatenate([part.audiences + start for part, start in zip(parts, starts, strict=True)])
    return Graph(Ragged.of(sources, counts[0]), Ragged.of(audiences, counts[1])), starts
