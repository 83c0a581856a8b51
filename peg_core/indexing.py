"""Linear-time ways to number users and to turn edges around."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from peg_core.arrays import Ints, Rows, compiled, offsets


class Groups(NamedTuple):
    """Lists of users, end to end. Group g is `users[bounds[g]:bounds[g + 1]]`."""

    users: Rows
    bounds: Ints

    @classmethod
    def single(cls, users: Rows) -> "Groups":
        return cls(users, np.array([0, len(users)]))

    @classmethod
    def of(cls, lists: Sequence[Rows]) -> "Groups":
        return cls(np.concatenate(lists, dtype=np.int32), offsets(np.array([len(each) for each in lists])))

    def part(self, groups: slice) -> "Groups":
        bounds = self.bounds[groups.start : groups.stop + 1]
        return Groups(self.users[bounds[0] : bounds[-1]], bounds - bounds[0])

    def owners(self) -> Rows:
        """The group of each entry."""
        return owners(np.diff(self.bounds))


def owners(sizes: Ints) -> Rows:
    """The run that each entry belongs to, when runs of these sizes lie end to end."""
    return np.arange(len(sizes), dtype=np.int32).repeat(sizes)


class Numbering:
    """Numbers users with a scratch array that outlives the calls, so none pays for the graph's size."""

    def __init__(self) -> None:
        self._numbers = np.empty(0, np.int32)  # -1 between calls

    def distinct(self, groups: Groups) -> tuple[Groups, Rows]:
        """Each group's distinct users, and where each entry is among them."""
        united, places, _ = self.union(groups, Groups(groups.users[:0], np.zeros_like(groups.bounds)))
        return united, places

    def union(self, first: Groups, second: Groups) -> tuple[Groups, Rows, Rows]:
        """The distinct users of each group of both, and where each entry of either is among them."""
        needed = max(first.users.max(initial=0), second.users.max(initial=0)) + 1
        if needed > len(self._numbers):
            self._numbers = np.full(2 * int(needed), -1, np.int32)
        split = len(first.users)
        places, users = np.empty((2, split + len(second.users)), np.int32)
        bounds = np.zeros_like(first.bounds)
        _unite(*first, *second, self._numbers, users, bounds, places[:split], places[split:])
        return Groups(users[: bounds[-1]], bounds), places[:split], places[split:]


class Roll:
    """Numbers users in the order in which it is first asked about them."""

    def __init__(self, numbering: Numbering) -> None:
        self._numbering = numbering
        self.users: Rows = np.empty(0, np.int32)

    def numbers(self, users: Rows) -> Rows:
        united, _, places = self._numbering.union(Groups.single(self.users), Groups.single(users))
        self.users = united.users.copy()
        return places


def transpose(targets: Rows, sizes: Ints, count: int) -> tuple[Rows, Ints]:
    """From each source's run of targets to each of `count` targets' run of sources, and those runs' sizes."""
    sources, counts = np.empty_like(targets), np.zeros(count, np.int64)
    _transpose(targets, offsets(sizes), sources, counts, np.empty(count, np.int64))
    return sources, counts


@compiled
def _unite(
    first: Rows,
    first_bounds: Ints,
    second: Rows,
    second_bounds: Ints,
    numbers: Rows,
    users: Rows,
    bounds: Ints,
    first_places: Rows,
    second_places: Rows,
) -> None:
    for group in range(bounds.size - 1):
        count = _number(first, first_bounds, group, numbers, users, bounds[group], first_places)
        bounds[group + 1] = _number(second, second_bounds, group, numbers, users, count, second_places)
        for place in range(bounds[group], bounds[group + 1]):
            numbers[users[place]] = -1


@compiled
def _number(keys: Rows, bounds: Ints, group: int, numbers: Rows, users: Rows, count: int, out: Rows) -> int:
    for entry in range(bounds[group], bounds[group + 1]):
        user = keys[entry]
        if numbers[user] < 0:
            numbers[user], users[count] = count, user
            count += 1
        out[entry] = numbers[user]
    return count


@compiled
def _transpose(targets: Rows, bounds: Ints, sources: Rows, counts: Ints, cursors: Ints) -> None:
    for target in targets:
        counts[target] += 1
    total = 0
    for target in range(counts.size):
        cursors[target] = total
        total += counts[target]
    for source in range(bounds.size - 1):
        for edge in range(bounds[source], bounds[source + 1]):
            sources[cursors[targets[edge]]] = source
            cursors[targets[edge]] += 1
