"""Runs PEG on batches of recorded observations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from peg_core import fast, subgraph
from peg_core.batching import in_batches
from peg_core.indexing import Groups
from peg_core.model import Cascades, Peg
from peg_core.reach import Extractor, Reach
from peg_core.sparse import beside, take
from streamproc.arrays import Ints, Mask, Rows
from streamproc.models.interface import Labels
from streamproc.models.peg import inputs
from streamproc.models.peg.recording import Recording, Snapshot

BATCH = 64
BATCH_USERS = 60_000
BUDGET = 6e6  # lower than in serving, since gradients need every layer's values

# What a training step costs, in rough CPU seconds: by itself, and for each of these things in its batch.
STEP, USER, PAIR, EDGE, CELL = 4e-3, 1e-6, 6e-7, 5e-8, 2e-8
HISTORY = {"asvd": 1.8e-5, "bilstm": 4e-5, None: 4e-5}  # the ablations get the steps that pegl gets


class Outcome(NamedTuple):
    """A batch, and PEG's forecast for it."""

    observations: Ints
    cascades: Cascades
    forecast: fast.Forecast
    finals: Tensor
    work: float  # a training step's cost, reckoned from the batch's size


class Examples:
    """The `chosen` observations. Each batch is run when it is asked for, with the weights of that moment.

    A batch is a run of consecutive snapshots, since those share most of their histories.
    """

    def __init__(
        self,
        peg: Peg,
        recording: Recording,
        labels: Labels,
        chosen: Mask,
        bags: Tensor,
        windows_s: Sequence[float],
    ) -> None:
        self._peg, self._recording, self._labels = peg, recording, labels
        self._chosen, self._bags, self._windows_s = chosen, bags, windows_s
        self._extractor = Extractor(peg.shape.layers)
        self._runs: list[list[Snapshot]] = []
        self.count = count = users = 0
        for snapshot in recording.snapshots:
            if more := int(chosen[snapshot.observations].sum()):
                if not self._runs or count + more > BATCH or users + snapshot.graph.users > BATCH_USERS:
                    self._runs.append([])
                    count = users = 0
                self._runs[-1].append(snapshot)
                count, users = count + more, users + snapshot.graph.users
                self.count += more

    def shuffled(self, random: np.random.Generator) -> Iterator[Outcome]:
        for index in random.permutation(len(self._runs)):
            yield from self._outcomes(self._runs[index])

    def sample(self, work: float) -> Iterator[Outcome]:
        """As many batches as this much work allows, and the same ones every time."""
        for outcome in self.shuffled(np.random.default_rng(0)):
            yield outcome
            if (work := work - outcome.work) <= 0:
                return

    def _outcomes(self, run: list[Snapshot]) -> Iterator[Outcome]:
        graph, starts = subgraph.side_by_side([each.graph for each in run])
        histories = np.concatenate([each.histories for each in run])
        members = [
            (
                snapshot.observations[at],
                snapshot.texts[at],
                snapshot.adopters.part(slice(at, at + 1)).users + start,
            )
            for snapshot, start in zip(run, starts, strict=True)
            for at in np.flatnonzero(self._chosen[snapshot.observations])
        ]
        observations, texts, adopters = zip(*members, strict=True)

        def evaluate(reach: Reach, batch: slice) -> Outcome:
            return self._outcome(
                reach, histories[reach.users], np.array(observations[batch]), np.array(texts[batch])
            )

        return in_batches(evaluate, self._extractor, graph, Groups.of(adopters), BUDGET)

    def _outcome(self, reach: Reach, user_histories: Rows, observations: Ints, texts: Rows) -> Outcome:
        peg, labels = self._peg, self._labels
        distinct, places = np.unique(user_histories, return_inverse=True)
        posts, histories = inputs.distinct_posts(self._recording.histories[distinct])
        topics = peg.topics(take(self._bags, np.concatenate([posts, texts])))
        preferences = take(peg.preference(topics, beside(topics, histories)), places)
        window_s, observed = labels.window_s[observations], labels.observed[observations]
        cascades = inputs.cascades(topics[len(posts) :], window_s, observed, self._windows_s)
        forecast = fast.forecast(peg, reach, preferences, cascades)
        work = (
            STEP
            + HISTORY[peg.shape.long_term] * len(distinct)
            + USER * len(reach.users)
            + PAIR * len(reach.pair_sources)
            + EDGE * len(reach.last.targets)
            + CELL * forecast.chances.numel()
        )
        return Outcome(
            observations, cascades, forecast, beside(topics, labels.final[observations]).float(), work
        )
