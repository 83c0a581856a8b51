"""Keeps, within a fixed memory, what training needs of the network as it was at each observation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import ref

import numpy as np

from peg_core import subgraph
from peg_core.arrays import grown
from peg_core.indexing import Groups, Numbering
from streamproc.arrays import Ints, Mask, Rows, Texts
from streamproc.models.interface import Observation
from streamproc.models.peg import inputs
from streamproc.state.network import HISTORY_LENGTH, Network

MOST_BYTES = 400_000_000
MOST_OBSERVATIONS = 64  # in one snapshot
TEXT_BYTES, SNAPSHOT_BYTES = 600, 2000  # rough sizes of the Python objects


@dataclass
class Snapshot:
    """Some observations of one moment, and the part of the network that they reach."""

    ticket: float  # random; the highest are dropped first
    observations: Ints  # their places among all that were watched
    texts: Rows  # [observations], as rows of the recording's texts
    adopters: Groups
    graph: subgraph.Subgraph
    histories: Rows  # [graph.users], as rows of the recording's histories

    @property
    def bytes(self) -> int:
        return SNAPSHOT_BYTES + sum(
            each.nbytes for each in (self.adopters.users, self.histories, *self.graph[1:])
        )


class Versions:
    """Remembers where the current version of each row of a live table has been copied to."""

    def __init__(self) -> None:
        self._stamps: Ints = np.zeros(0, np.int64)
        self._copies: Rows = np.zeros(0, np.int32)

    def get(self, rows: Rows, stamps: Ints, copy: Callable[[Rows], Rows]) -> Rows:
        self._stamps, self._copies = grown(self._stamps, len(stamps), 0), grown(self._copies, len(stamps), 0)
        stale = rows[self._stamps[rows] != stamps[rows]]
        self._copies[stale], self._stamps[stale] = copy(stale), stamps[stale]
        return self._copies[rows]


class Recording:
    """A uniform sample of the snapshots, or all if they fit. They share their histories and texts."""

    def __init__(self, layers: int, seed: int, most_bytes: int = MOST_BYTES) -> None:
        self.snapshots: list[Snapshot] = []
        self.texts: dict[str, int] = {}  # each one's row
        self._histories: Rows = np.zeros((0, HISTORY_LENGTH), np.int32)
        self._history_count = self._snapshot_bytes = self._watched = 0
        self._layers, self._most_bytes, self._kept_share = layers, most_bytes, 1.0
        self._random, self._numbering = np.random.default_rng(seed), Numbering()
        self._network: ref[Network] | None = None

    @property
    def histories(self) -> Rows:
        """[histories, slots], of rows of `texts`."""
        return self._histories[: self._history_count]

    @property
    def bytes(self) -> int:
        return self._snapshot_bytes + self.histories.nbytes + TEXT_BYTES * len(self.texts)

    def add(self, observations: Sequence[Observation], network: Network) -> None:
        for start in range(0, len(observations), MOST_OBSERVATIONS):
            some = observations[start : start + MOST_OBSERVATIONS]
            if (ticket := self._random.random()) < self._kept_share:
                self.snapshots.append(self._snapshot(ticket, some, network))
                self._snapshot_bytes += self.snapshots[-1].bytes
            self._watched += len(some)
            while self.bytes > self._most_bytes and len(self.snapshots) > 1:
                self._thin()

    def histories_seen(self, observations: Mask) -> Ints:
        """The histories around these observations."""
        return np.flatnonzero(
            self._histories_of([each for each in self.snapshots if observations[each.observations].any()])
        )

    def texts_seen(self, observations: Mask) -> Rows:
        """The texts of these observations, and of the histories around them."""
        seen = np.zeros(len(self.texts) + 1, np.bool_)  # the padding, -1, marks the spare last place
        seen[self.histories[self.histories_seen(observations)]] = True
        for snapshot in self.snapshots:
            seen[snapshot.texts[observations[snapshot.observations]]] = True
        return np.flatnonzero(seen[:-1]).astype(np.int32)

    def compact(self) -> None:
        """Merge equal histories, and drop the histories and texts that no snapshot has."""
        used = self._histories_of(self.snapshots)
        places = np.zeros(len(used), np.int32)
        histories, places[used] = inputs.distinct_rows(self.histories[used])
        old_texts, self.texts = list(self.texts), {}
        seen, rows = np.zeros(len(old_texts) + 1, np.bool_), np.full(len(old_texts) + 1, -1, np.int32)
        seen[histories] = True  # sorting the slots instead would take many times their memory
        kept = np.flatnonzero(seen[:-1])
        rows[kept] = self._text_rows(old_texts, kept)
        self._histories, self._history_count = rows[histories], len(histories)
        for snapshot in self.snapshots:
            snapshot.histories = places[snapshot.histories]
            snapshot.texts = self._text_rows(old_texts, snapshot.texts)
        self._network = None

    def _histories_of(self, snapshots: list[Snapshot]) -> Mask:
        used = np.zeros(self._history_count, np.bool_)
        for snapshot in snapshots:
            used[snapshot.histories] = True
        return used

    def _thin(self) -> None:
        tickets = sorted(each.ticket for each in self.snapshots)
        self._kept_share = tickets[len(tickets) * 2 // 3]
        self.snapshots = [each for each in self.snapshots if each.ticket < self._kept_share]
        self._snapshot_bytes = sum(each.bytes for each in self.snapshots)
        self.compact()

    def _snapshot(self, ticket: float, observations: Sequence[Observation], network: Network) -> Snapshot:
        if self._network is None or self._network() is not network:
            self._network, self._versions = ref(network), Versions()
        adopters = inputs.adopters(observations, network)
        graph, users, numbers = subgraph.around(network.graph, adopters.users, self._layers, self._numbering)
        histories = self._versions.get(users, network.history_stamps, lambda rows: self._copy(rows, network))
        places = np.arange(len(observations))
        texts = self._text_rows([each.text for each in observations], places)
        return Snapshot(
            ticket, self._watched + places, texts, Groups(numbers, adopters.bounds), graph, histories
        )

    def _copy(self, users: Rows, network: Network) -> Rows:
        start, self._history_count = self._history_count, self._history_count + len(users)
        self._histories = grown(self._histories, self._history_count, -1)
        self.histories[start:] = self._with_text_rows(network.histories[users], network.posts.texts)
        return np.arange(start, self._history_count, dtype=np.int32)

    def _with_text_rows(self, histories: Rows, texts: Sequence[str] | Texts) -> Rows:
        posts, histories = inputs.distinct_posts(histories)
        return np.append(self._text_rows(texts, posts), np.int32(-1))[histories]

    def _text_rows(self, texts: Sequence[str] | Texts, chosen: Rows | Ints) -> Rows:
        return np.array(
            [self.texts.setdefault(texts[each], len(self.texts)) for each in chosen.tolist()], np.int32
        )
