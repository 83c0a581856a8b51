"""Splits many cascades into batches that fit in memory."""

import itertools
from collections.abc import Callable, Iterator
from typing import TypeVar

import torch

from peg_core.graph import Graph
from peg_core.indexing import Groups
from peg_core.reach import Extractor, Reach

MOST_CASCADES = 256
BUDGET = 2.5e7  # the most that a layer may cost, in edges

T = TypeVar("T")


def in_batches(
    evaluate: Callable[[Reach, slice], T],
    extractor: Extractor,
    graph: Graph,
    adopters: Groups,
    budget: float = BUDGET,
) -> Iterator[T]:
    """Evaluate consecutive slices of the cascades. One over the budget, or out of memory, is halved."""
    count = len(adopters.bounds) - 1
    pending = list(itertools.pairwise([*range(0, count, MOST_CASCADES), count]))[::-1]
    while pending:
        start, end = pending.pop()
        batch = slice(start, end)
        try:
            result = evaluate(extractor.reach(graph, adopters.part(batch), budget), batch)
        except (MemoryError, torch.OutOfMemoryError):
            if end - start == 1:
                raise
            pending += [((start + end) // 2, end), (start, (start + end) // 2)]
        else:
            yield result
