"""Dense row numbers for things that come and go, so that their data can live in arrays."""

from collections.abc import Iterable
from itertools import count
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T", bound=np.generic)

next_stamp = count(1).__next__
"""A number that no earlier change has had. Caches compare stamps to see what is stale."""


class RowPool:
    def __init__(self, taken: Iterable[int]) -> None:
        used = set(taken)
        self.end = max(used, default=-1) + 1
        self._free = [row for row in range(self.end) if row not in used][::-1]

    def __len__(self) -> int:
        return self.end - len(self._free)

    def take(self, count: int) -> list[int]:
        reused = [self._free.pop() for _ in range(min(count, len(self._free)))]
        start, self.end = self.end, self.end + count - len(reused)
        return [*reused, *range(start, self.end)]

    def give_back(self, rows: Iterable[int]) -> None:
        self._free += rows


def grown(array: NDArray[T], rows: int, fill: int | str) -> NDArray[T]:
    """The array itself if it has that many rows, else a longer copy with room to spare."""
    if rows <= len(array):
        return array
    longer = np.full((rows + rows // 2, *array.shape[1:]), fill, dtype=array.dtype)
    longer[: len(array)] = array
    return longer
