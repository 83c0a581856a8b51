"""Names for array types, and a typed way to compile a loop."""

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


def compiled(loop: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, and keep the machine code on disk."""
    return cast(Callable[P, R], numba.njit(cache=True, nogil=True)(loop))


def subroutine(step: Callable[P, R]) -> Callable[P, R]:
    """A function that only compiled code calls. It needs no wrapper for Python, and so compiles sooner."""
    return cast(Callable[P, R], register_jitable(forceinline=True)(step))


def offsets(sizes: Ints | Rows | NDArray[np.bool_]) -> Ints:
    """Where each of these runs starts when they lie end to end, then where the last one ends."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds
