from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from peg_core import batching, fast, reference, subgraph
from peg_core.graph import FOLLOW, LEARN, FollowGraph
from peg_core.indexing import Groups, Numbering
from peg_core.model import Cascades, Peg, mrse
from peg_core.reach import Extractor
from peg_core.shape import SHAPES
from peg_core.sparse import take

POSTS, WORDS, WINDOWS = 12, 20, 3


@dataclass
class World:
    """Random weights, graph, texts, histories and cascades."""

    seed: int = 0
    users: int = 60
    edges: int = 200
    count: int = 6
    layers: int = 2
    variant: str = "pega"
    dtype: torch.dtype = torch.float64
    device: str = "cpu"

    def __post_init__(self):
        random = np.random.default_rng(self.seed)
        torch.manual_seed(self.seed)
        self.peg = Peg(replace(SHAPES[self.variant], words=WORDS, layers=self.layers, windows=WINDOWS))
        for weight in self.peg.parameters():
            weight.data += 0.1 * torch.randn_like(weight)
        self.peg.to(self.device, self.dtype)
        self.graph = FollowGraph()
        ends = (self.users * random.random((2, self.edges)) ** [[1], [2]]).astype(np.int32)
        self.graph.apply(random.choice(np.int8([FOLLOW, LEARN]), self.edges), *ends)
        self.adopters = [random.integers(0, self.users, size) for size in random.integers(0, 6, self.count)]
        empty = np.arange(24) < random.integers(0, 30, (self.users, 1))
        self.histories = self.tensor(np.where(empty, -1, random.integers(0, POSTS, empty.shape)))
        self.bags = self.tensor(random.integers(0, WORDS + 1, (POSTS, 8)))
        self.posts, self.windows = (self.tensor(random.integers(0, n, self.count)) for n in (POSTS, WINDOWS))
        self.observed = self.tensor(random.integers(5, 9, self.count)).to(self.dtype)

    def tensor(self, array):
        return torch.from_numpy(array).to(self.device)

    def inputs(self):
        topics = self.peg.topics(self.bags)
        return self.peg.preference(topics, self.histories), Cascades(
            topics[self.posts], self.windows, self.observed
        )

    def forecast(self, reach, part=slice(None)):
        preferences, cascades = self.inputs()
        return fast.forecast(self.peg, reach, take(preferences, reach.users), cascades.part(part))

    def reach(self, lanes=None):
        return Extractor(self.layers).reach(self.graph, Groups.of(self.adopters), lanes=lanes)

    def reference_sizes(self):
        preferences, cascades = self.inputs()
        users = np.arange(self.users, dtype=np.int32)
        followed, sizes = self.graph.sources.neighbours(users)
        edges = self.tensor(np.stack([followed, users.repeat(sizes)])).long()
        masks = [self.tensor(np.isin(users, each)) for each in self.adopters]
        parts = [cascades.part(slice(index, index + 1)) for index in range(self.count)]
        return torch.cat(
            [reference.size(self.peg, edges, preferences, *each) for each in zip(masks, parts, strict=True)]
        )

    def gradients(self, sizes):
        loss = mrse(sizes, 3 * self.observed)
        found = torch.autograd.grad(loss, list(self.peg.parameters()), materialize_grads=True)
        return {name: each.cpu() for (name, _), each in zip(self.peg.named_parameters(), found, strict=True)}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 2**31),
    users=st.integers(1, 80),
    edges=st.sampled_from([0, 5, 60, 200, 600]),
    count=st.integers(1, 5),
    layers=st.integers(1, 4),
    variant=st.sampled_from(list(SHAPES)),
)
def test_sizes_and_gradients_equal_the_reference(seed, users, edges, count, layers, variant):
    world = World(seed, users, edges, count, layers, variant)
    expected = world.reference_sizes()
    gradients = world.gradients(expected)
    for lanes in {1, count}:
        sizes = world.forecast(world.reach(lanes)).sizes
        torch.testing.assert_close(sizes, expected, rtol=1e-9, atol=0)
        torch.testing.assert_close(world.gradients(sizes), gradients, rtol=1e-6, atol=1e-14)


@pytest.mark.parametrize("layers", [1, 2, 3])
def test_subgraphs_side_by_side_give_the_whole_graphs_sizes(layers):
    world = World(users=300, edges=700, layers=layers)
    copies = [
        subgraph.around(world.graph, each.astype(np.int32), layers, Numbering()) for each in world.adopters
    ]
    parts, rows, adopters = zip(*copies, strict=True)
    graph, starts = subgraph.side_by_side(parts)
    reach = Extractor(layers).reach(graph, Groups.of(list(map(np.add, adopters, starts))))
    sizes = world.forecast(reach._replace(users=np.concatenate(rows)[reach.users])).sizes
    torch.testing.assert_close(sizes, world.reference_sizes(), rtol=1e-9, atol=0)


def test_only_users_within_two_hops_have_a_chance():
    world = World(edges=0, count=1)
    world.graph.apply(np.int8([FOLLOW] * 5), np.int32([1, 2, 3, 4, 0]), np.int32([0, 1, 2, 3, 5]))
    world.adopters = [np.array([0])]
    reach = world.reach()
    chances = world.forecast(reach).chances[:, 0].detach().numpy()
    assert sorted(reach.last.reached.users[chances > 0]) == [1, 2]


def test_overlapping_cascades_share_rows_and_others_do_not():
    assert World(edges=2000, count=30).reach().lanes == 30
    assert World(users=5000, edges=2000, count=100).reach().lanes == 1


@pytest.mark.parametrize("limit", ["budget", "memory"])
def test_batches_are_halved_until_they_fit(limit):
    world = World(count=11)
    budget = 1 if limit == "budget" else np.inf

    def evaluate(reach, part):
        if limit == "memory" and part.stop - part.start > 3:
            raise torch.OutOfMemoryError
        return world.forecast(reach, part).sizes

    parts = list(batching.in_batches(evaluate, Extractor(2), world.graph, Groups.of(world.adopters), budget))
    assert len(parts) == {"budget": 11, "memory": 4}[limit]
    torch.testing.assert_close(torch.cat(parts), world.reference_sizes())


def test_a_single_cascade_out_of_memory_is_an_error():
    def evaluate(reach, part):
        raise MemoryError

    with pytest.raises(MemoryError):
        list(batching.in_batches(evaluate, Extractor(2), FollowGraph(), Groups.of([np.int32([0])] * 2)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("variant", ["pega", "pegl"])
@pytest.mark.parametrize(("layers", "edges"), [(1, 9000), (2, 9000), (3, 9000), (2, 0)])
@pytest.mark.parametrize("lanes", [1, 32])
def test_cuda_equals_the_cpu(variant, layers, edges, lanes):
    cpu, cuda = (
        World(0, 800, edges, 32, layers, variant, torch.float32, device) for device in ("cpu", "cuda")
    )
    expected, sizes = (world.forecast(world.reach(lanes)).sizes for world in (cpu, cuda))
    torch.testing.assert_close(sizes.cpu(), expected, rtol=1e-4, atol=0)
    torch.testing.assert_close(cuda.gradients(sizes), cpu.gradients(expected), rtol=1e-2, atol=1e-4)
