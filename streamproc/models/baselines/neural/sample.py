"""Keeps a uniform sample of the watched observations' scenes, within a fixed memory."""

import heapq
import sys
from collections.abc import Callable, Sequence
from typing import Generic

import numpy as np

from streamproc.arrays import Mask
from streamproc.models.baselines.neural.net import S
from streamproc.models.interface import Observation
from streamproc.state.network import Network

MOST_BYTES, MOST_SCENES = 300_000_000, 10_000


class Sample(Generic[S]):
    """Each observation draws a random ticket, and the lowest tickets are dropped first."""

    def __init__(self, read: Callable[[Observation, Network], S], random: np.random.Generator) -> None:
        self._read, self._random = read, random
        self._kept: list[tuple[float, int, S]] = []  # a heap of the ticket, the place and the scene
        self._least_ticket = 0.0
        self._watched = self._bytes = 0

    def add(self, observations: Sequence[Observation], network: Network) -> None:
        for place, observation in enumerate(observations, start=self._watched):
            if (ticket := self._random.random()) >= self._least_ticket:
                scene = self._read(observation, network)
                heapq.heappush(self._kept, (ticket, place, scene))
                self._bytes += _bytes(scene)
            while self._bytes > MOST_BYTES or len(self._kept) > MOST_SCENES:
                self._least_ticket, _, scene = heapq.heappop(self._kept)
                self._bytes -= _bytes(scene)
        self._watched += len(observations)

    def scenes(self, chosen: Mask) -> dict[int, S]:
        """Those of the chosen observations that were kept, by their places among all that were watched."""
        return {place: scene for _, place, scene in self._kept if chosen[place]}


def _bytes(part: object) -> int:
    """Of nested tuples of arrays and texts. A text is shared by many scenes, so it counts as a reference."""
    if isinstance(part, tuple):
        return sys.getsizeof(part) + sum(_bytes(each) for each in part if not isinstance(each, str))
    return part.nbytes if isinstance(part, np.ndarray) else sys.getsizeof(part)
