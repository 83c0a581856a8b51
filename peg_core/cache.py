"""Keeps vectors on the device, and recomputes only those that have changed."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from peg_core.arrays import Ints, Rows, compiled, grown
from peg_core.indexing import Groups, Numbering
from peg_core.sparse import beside

CHUNK = 4096


class Cache:
    """A vector for each row, good for as long as the row's stamp stays the same."""

    def __init__(self, width: int, device: torch.device) -> None:
        self._vectors = torch.empty(0, width, device=device)
        self._stamps: Ints = np.zeros(0, np.int64)
        self._numbering = Numbering()

    def covering(self, rows: Rows, stamps: Ints, compute: Callable[[Rows], Tensor]) -> Tensor:
        """All the vectors, of which these rows' are up to date."""
        self._stamps = grown(self._stamps, len(stamps), 0)
        if missing := len(self._stamps) - len(self._vectors):
            self._vectors = torch.nn.functional.pad(self._vectors, (0, 0, 0, missing))
        stale = self._numbering.distinct(Groups.single(_stale(rows, self._stamps, stamps)))[0].users
        for start in range(0, len(stale), CHUNK):
            chunk = stale[start : start + CHUNK]
            self._vectors.index_copy_(0, beside(self._vectors, chunk).long(), compute(chunk))
            self._stamps[chunk] = stamps[chunk]
        return self._vectors


@compiled
def _stale(rows: Rows, known: Ints, stamps: Ints) -> Rows:
    """The rows whose stamps have changed. Padding is left out."""
    stale, count = np.empty_like(rows), 0
    for row in rows:
        if row >= 0 and known[row] != stamps[row]:
            stale[count], count = row, count + 1
    return stale[:count]
