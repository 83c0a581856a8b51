"""Times fast PEG beside the whole-graph reference, at the paper's graph size: `python -m bench.peg`.

Both start from the users' preferences. The fast path's time includes finding what each batch reaches.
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
from peg_core.graph import FOLLOW, FollowGraph
from peg_core.indexing import Groups
from peg_core.model import Cascades, Peg
from peg_core.reach import Extractor, Reach
from peg_core.shape import Shape
from peg_core.sparse import take

USERS, EDGES, MEAN_ADOPTERS = 16_924, 1_226_478, 24
CASCADES, REFERENCE_CASCADES, REPEATS = 1024, 5, 3


def measure(device: str = "cpu") -> dict[str, float]:
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    graph, edges = heavy_tailed_graph(random)
    adopters = [spread(graph, edges[0], random) for _ in range(CASCADES)]
    peg, extractor = Peg(Shape()).to(device), Extractor(Shape.layers)
    preferences = torch.rand(USERS, peg.shape.embedding, device=device)
    topics = torch.randn(CASCADES, peg.shape.topics, device=device).softmax(1)
    observed = torch.tensor([len(each) - 1.0 for each in adopters], device=device)
    cascades = Cascades(topics, torch.zeros(CASCADES, dtype=torch.long, device=device), observed)
    edge_index = torch.from_numpy(edges).long().to(device)

    def batch(reach: Reach, part: slice) -> Tensor:
        return fast.forecast(peg, reach, take(preferences, reach.users), cascades.part(part)).sizes

    def batched(count: int) -> Tensor:
        groups = Groups.of(adopters[:count])
        return torch.cat(list(in_batches(batch, extractor, graph, groups))).cpu()

    def plain(index: int) -> Tensor:
        mask = torch.from_numpy(np.isin(np.arange(USERS), adopters[index])).to(device)
        return reference.size(
            peg, edge_index, preferences, mask, cascades.part(slice(index, index + 1))
        ).cpu()

    with torch.no_grad():
        expected = torch.cat([plain(index) for index in range(REFERENCE_CASCADES)])
        difference = (batched(CASCADES)[:REFERENCE_CASCADES] / expected - 1).abs().max()
        clock = time.process_time if device == "cpu" else time.perf_counter
        reference_s = _median_s(partial(plain, 0), clock)
        fast_s = _median_s(partial(batched, CASCADES), clock) / CASCADES
        alone_s = _median_s(partial(batched, 1), clock)
    return {
        "peg_to_reference": reference_s / fast_s,
        "peg_reference_ms": 1000 * reference_s,
        "peg_batched_ms": 1000 * fast_s,
        "peg_alone_ms": 1000 * alone_s,
        "peg_relative_difference": float(difference),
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


def _median_s(work: Callable[[], object], clock: Callable[[], float]) -> float:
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
