"""Random walks on the graph among a cascade's sharers.

A walk starts at, and steps to, a user with a chance in proportion to their out-degree plus `SMOOTHER`. It
ends where no edge leads on. Every cascade uses the same random numbers, so its walks are always the same.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from peg_core.arrays import offsets
from streamproc.arrays import Ints, Rows
from streamproc.models.baselines.neural.users import Users
from streamproc.models.baselines.sharers import cascade_graph
from streamproc.models.interface import Observation
from streamproc.models.peg.inputs import distinct_posts, distinct_rows
from streamproc.state.network import Network

WALKS, LENGTH, GROUPS = 200, 10, 10
SMOOTHER = 0.01
DRAWS = np.random.default_rng(0).random((LENGTH, WALKS))
STEP_WORK = 3e-6


class Walks(NamedTuple):
    """Users who look alike are kept once, and so are the walks that are then equal."""

    users: Users
    steps: Rows  # [walks, LENGTH], of places in `users`, padded with -1
    copies: NDArray[np.uint8]  # [walks, GROUPS], how often each was drawn in each group of the draws

    @classmethod
    def of(cls, observation: Observation, network: Network) -> Self:
        rows = network.rows(observation.users)
        sources, targets = cascade_graph(observation, rows, network)
        degrees = np.bincount(sources, minlength=len(rows))
        alike = distinct_rows(np.column_stack([rows, degrees]).astype(np.int32))
        kinds = np.append(alike[1], -1).astype(np.int32)
        steps, drawn = distinct_rows(kinds[_walk(degrees, targets)])
        visited, steps = distinct_posts(steps)
        copies = np.zeros((len(steps), GROUPS), np.uint8)
        np.add.at(copies, (drawn, np.arange(WALKS) * GROUPS // WALKS), 1)
        rows, degrees = alike[0][visited].T
        return cls(Users.of(rows, np.log1p(degrees) / 2, network), steps, copies)

    @property
    def work(self) -> float:
        return STEP_WORK * (np.count_nonzero(self.steps >= 0) + len(self.steps))


def _walk(degrees: Ints, targets: Ints) -> Ints:
    """[WALKS, LENGTH], padded with -1. `targets` are in the order of their sources."""
    choices = np.append(targets, np.arange(len(degrees)))  # a last, imaginary user leads to everyone
    bounds = offsets(np.append(degrees, len(degrees)))
    mass = np.append(0, np.cumsum(degrees[choices] + SMOOTHER))
    walks, walking, at = np.full((WALKS, LENGTH), -1), np.arange(WALKS), np.full(WALKS, len(degrees))
    for step, draws in enumerate(DRAWS):
        low, high = mass[bounds[at]], mass[bounds[at + 1]]
        at = choices[np.searchsorted(mass, low + draws[walking] * (high - low), side="right") - 1]
        walks[walking, step] = at
        walking, at = walking[degrees[at] > 0], at[degrees[at] > 0]
    return walks
