"""Names for array types, typed ways to compile a loop, and arrays that grow."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Rows = NDArray[np.int32]

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T", bound=np.generic)


def compiled(loop: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the machine code on disk."""
    return cast(Callable[P, R], numba.njit(cache=True, nogil=True)(loop))


def subroutine(step: Callable[P, R]) -> Callable[P, R]:
    """A function that only compiled code calls, and that allocates nothing.

    So it need not count references to its arguments, which would take longer than its work.
    """
    register_jitable(_nrt=False, forceinline=True)(step)
    return step


def allocating(step: Callable[P, R]) -> Callable[P, R]:
    """A subroutine that may allocate."""
    register_jitable(_nrt=True)(step)
    return step


def offsets(sizes: Ints | Rows | NDArray[np.bool_]) -> Ints:
    """Where each of these runs starts when they lie end to end, then where the last one ends."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def grown(array: NDArray[T], rows: int, fill: int | str) -> NDArray[T]:
    """The array itself if it has that many rows, else a longer copy with room to spare."""
    if rows <= len(array):
        return array
    longer = np.full((rows + rows // 2, *array.shape[1:]), fill, dtype=array.dtype)
    longer[: len(array)] = array
    return longer
