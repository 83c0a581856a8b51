"""Times fast PEG beside the whole-graph reference, at the paper's graph size: `python -m bench.peg`.

The fast path finds what each batch reaches, and brings the preferences up to date: before each batch, all
its adopters' histories change. The reference is handed the preferences for nothing.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from peg_core import fast, reference
from peg_core.arrays import Rows
from peg_core.batching import in_batches
from peg_core.cache import Cache
from peg_core.graph import FOLLOW, FollowGraph
from peg_core.indexing import Groups
from peg_core.model import Cascades, Peg, mrse
from peg_core.reach import Extractor, Reach
from peg_core.shape import Shape
from peg_core.sparse import beside, take

USERS, EDGES, MEAN_ADOPTERS = 16_924, 1_226_478, 24
POSTS, HISTORY_LENGTH = 30_000, 24
CASCADES, TRAINING_BATCH, REFERENCE_CASCADES, REPEATS = 2048, 64, 3, 3


class World:
    """Random weights, topics, histories and cascades, on one graph."""

    def __init__(self, device: str) -> None:
        self.random = random = np.random.default_rng(0)
        torch.manual_seed(0)
        self.graph, edges = heavy_tailed_graph(random)
        self.edges = torch.from_numpy(edges).long().to(device)
        self.adopters = [spread(self.graph, edges[0], random) for _ in range(CASCADES)]
        self.peg, self.extractor = Peg(Shape()).to(device), Extractor(Shape.layers)
        self.optimizer = torch.optim.Adam(self.peg.parameters(), fused=True)
        self.topics = torch.randn(POSTS, Shape.topics).softmax(1).to(device)
        self.histories = random.integers(POSTS, size=(USERS, HISTORY_LENGTH))
        self.stamps, self.cache = np.ones(USERS, np.int64), Cache(Shape().embedding, self.peg.device)
        observed = torch.tensor([len(each) - 1.0 for each in self.adopters], device=device)
        self.cascades = Cascades(self.topics[:CASCADES], torch.zeros_like(observed).long(), observed)

    def prefer(self, users: Rows) -> Tensor:
        return self.peg.preference(self.topics, beside(self.topics, self.histories[users]))

    def serve(self, count: int, changing: bool = True) -> Tensor:
        def batch(reach: Reach, part: slice) -> Tensor:
            if changing:
                self._share(np.concatenate(self.adopters[part]))
            preferences = take(self.cache.covering(reach.users, self.stamps, self.prefer), reach.users)
            return fast.forecast(self.peg, reach, preferences, self.cascades.part(part)).sizes

        groups = Groups.of(self.adopters[:count])
        return torch.cat(list(in_batches(batch, self.extractor, self.graph, groups))).cpu()

    def extract(self) -> None:
        list(in_batches(lambda *_: None, self.extractor, self.graph, Groups.of(self.adopters)))

    def plain(self, preferences: Tensor, index: int = 0) -> Tensor:
        mask = beside(preferences, np.isin(np.arange(USERS), self.adopters[index]))
        cascade = self.cascades.part(slice(index, index + 1))
        return reference.size(self.peg, self.edges, preferences, mask, cascade).cpu()

    def train(self) -> float:
        reach = self.extractor.reach(self.graph, Groups.of(self.adopters[:TRAINING_BATCH]))
        cascades = self.cascades.part(slice(TRAINING_BATCH))
        return self.learn(fast.forecast(self.peg, reach, self.prefer(reach.users), cascades).sizes)

    def learn(self, sizes: Tensor) -> float:
        self.optimizer.zero_grad()
        (loss := mrse(sizes, torch.full_like(sizes, 3 * MEAN_ADOPTERS))).backward()
        self.optimizer.step()
        return loss.item()

    def _share(self, users: Rows) -> None:
        newest = self.random.integers(POSTS, size=(len(users), 1))
        self.histories[users] = np.hstack([self.histories[users, 1:], newest])
        self.stamps[users] += 1


def measure(device: str = "cpu") -> dict[str, float]:
    world, everyone = World(device), np.arange(USERS, dtype=np.int32)
    seconds = partial(_median_s, time.process_time if device == "cpu" else time.perf_counter)
    with torch.no_grad():
        batched_s = seconds(lambda: world.serve(CASCADES)) / CASCADES
        alone_s = seconds(lambda: world.serve(1))
        preferences = world.prefer(everyone)
        reference_s = seconds(lambda: world.plain(preferences))
        expected = torch.cat([world.plain(preferences, index) for index in range(REFERENCE_CASCADES)])
        difference = (world.serve(CASCADES, changing=False)[:REFERENCE_CASCADES] / expected - 1).abs().max()
    training_s = seconds(world.train) / TRAINING_BATCH
    reference_training_s = seconds(lambda: world.learn(world.plain(preferences.requires_grad_())))
    return {
        "peg_to_reference": reference_s / batched_s,
        "peg_reference_ms": 1000 * reference_s,
        "peg_batched_ms": 1000 * batched_s,
        "peg_extraction_ms": 1000 * seconds(world.extract) / CASCADES,
        "peg_alone_ms": 1000 * alone_s,
        "peg_relative_difference": float(difference),
        "peg_training_to_reference": reference_training_s / training_s,
        "peg_training_ms": 1000 * training_s,
        "peg_reference_training_ms": 1000 * reference_training_s,
    }


def heavy_tailed_graph(random: np.random.Generator) -> tuple[FollowGraph, Rows]:
    """A graph with log-normal degrees, and its edges as [(followed, follower), edges]."""
    weights = random.lognormal(0, [[1.5], [0.8]], (2, USERS))
    followed, followers = (random.choice(USERS, 2 * EDGES, p=each / each.sum()) for each in weights)
    keys = np.unique((followed * USERS + followers)[followed != followers])
    edges = np.stack(np.divmod(np.sort(random.choice(keys, EDGES, replace=False)), USERS)).astype(np.int32)
    graph = FollowGraph()
    graph.apply(np.full(EDGES, FOLLOW, np.int8), edges[1], edges[0])
    return graph, edges


def spread(graph: FollowGraph, followed: Rows, random: np.random.Generator) -> Rows:
    """An author, drawn in proportion to their followers, and some of those followers."""
    author = random.choice(followed, 1)
    audience, _ = graph.audiences.neighbours(author)
    return np.concatenate(
        [author, random.permutation(audience)[: 4 + random.geometric(1 / (MEAN_ADOPTERS - 5))]]
    )


def _median_s(clock: Callable[[], float], work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = clock()
        work()
        times.append(clock() - start)
    return statistics.median(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    print(json.dumps(measure(parser.parse_args().device), indent=2))
