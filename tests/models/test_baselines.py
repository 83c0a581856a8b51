from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from streamproc.errors import NotApplicable
from streamproc.messages.columns import of_events
from streamproc.messages.events import Event, Kind
from streamproc.models import catalog
from streamproc.models.baselines.neural import neighbourhood
from streamproc.models.baselines.neural.neighbourhood import Neighbourhood
from streamproc.models.baselines.neural.sample import Sample
from streamproc.models.baselines.neural.walks import WALKS, Walks
from streamproc.models.baselines.sharers import cascade_graph
from streamproc.models.baselines.tabular.measures import BINS
from streamproc.models.baselines.tabular.poisson import GAMMAS, Poisson
from streamproc.models.baselines.tabular.table import Table
from streamproc.models.interface import Labels, Observation, Plan
from streamproc.state.network import Network
from streamproc.state.store import Store

WINDOW_S, HORIZON_S, SIZE = 600.0, 6000.0, 8
WORDS = [[f"{stem}{number}" for number in range(40)] for stem in ("goal", "vote")]


def network_of(follows=()):
    network = Network(Store(), 86_400_000)
    network.apply(
        of_events([Event(0, Kind.FOLLOW, "", follower, followed) for follower, followed in follows])
    )
    return network


def fans(followed, count):
    return [(f"{followed}.{number}", followed) for number in range(count)]


def observation(author="author", size=SIZE, **fields):
    plain = Observation(
        cascade_id="c",
        text="",
        posted_s=0,
        window_s=WINDOW_S,
        users=[author, *(f"reposter{number}" for number in range(size))],
        ages_s=np.linspace(0, WINDOW_S, size + 1),
        followers=np.full(size + 1, np.nan),
        parents=np.array([-1] + [0] * size),
        records=np.zeros((size + 1, 0)),
    )
    return replace(plain, **fields)


def train(name, observations, finals, network, windows_s=(WINDOW_S,)):
    trainer = catalog.trainable(name).trainer(name, Plan(windows_s, HORIZON_S))
    trainer.watch(observations, network)
    rows = np.arange(len(observations))
    window_s, observed = np.array([(each.window_s, each.size) for each in observations], float).T
    new, reposters = rows >= 0.8 * len(rows), dict.fromkeys(rows, ())
    labels = Labels(rows, window_s, observed, np.array(finals, float), ~new, new, reposters)
    return trainer.fit(labels, lambda _: None)


def by_timing(grows, random):
    return observation(ages_s=WINDOW_S * np.linspace(0, 1, SIZE + 1) ** (1 if grows else 4))


def by_followers(grows, random):
    return observation(followers=np.full(SIZE + 1, 1000.0 if grows else 10.0))


def by_shape(grows, random):
    return observation(parents=np.arange(-1, SIZE)) if grows else observation()


def by_audience(grows, random):
    return observation("famous" if grows else "obscure")


def by_topic(grows, random):
    return observation("famous", text=" ".join(random.choice(WORDS[grows], 8)))


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("lr-d", by_followers),
        ("dpm", by_timing),
        ("rpm", by_timing),
        ("trees", by_timing),
        ("features", by_shape),
        ("features", by_audience),
        ("deepcas", by_shape),
        ("coupledgnn", by_audience),
        ("tsgnn", by_topic),
    ],
)
def test_it_tells_apart_cascades_that_differ_only_in_what_it_reads(name, make):
    random, network = np.random.default_rng(0), network_of(fans("famous", 30) + fans("obscure", 2))
    model = train(name, [make(grows, random) for grows in [0, 1] * 150], [10, 30] * 150, network)
    assert model.sizes([make(0, random), make(1, random)], network) == pytest.approx([10, 30], rel=0.2)


@pytest.mark.parametrize("name", ["features", "deepcas", "coupledgnn"])
def test_a_structural_baseline_is_blind_to_timing(name):
    observations, network = [by_timing(grows, None) for grows in [0, 1] * 20], network_of()
    slow, fast = train(name, observations, [10, 30] * 20, network).sizes(observations[:2], network)
    assert SIZE < slow == pytest.approx(fast)


@pytest.mark.parametrize(("name", "lack"), [("lr-d", "follower"), ("seismic", "follower"), ("tsgnn", "text")])
def test_a_model_whose_inputs_are_missing_is_not_applicable(name, lack):
    with pytest.raises(NotApplicable, match=lack):
        train(name, [observation()] * 40, [20] * 40, network_of())


@pytest.mark.parametrize("name", ["lr", "dpm", "rpm", "trees", "features", "deepcas", "coupledgnn"])
def test_it_serves_a_window_for_which_it_had_no_example(name):
    model = train(name, [observation()] * 40, [20] * 40, network_of(), windows_s=(60.0, WINDOW_S))
    early = observation(window_s=60.0, ages_s=np.linspace(0, 60, SIZE + 1))
    assert SIZE <= model.sizes([early], network_of())[0] < 1000


def test_lr_fits_a_multiple_for_each_window():
    sizes, windows_s = np.arange(5, 125).repeat(3), np.tile([60.0, 200.0, 600.0], 120)
    observations = [observation(size=n, window_s=w) for n, w in zip(sizes, windows_s, strict=True)]
    finals = sizes * np.tile([9, 2, 1.5], 120)
    model = train("lr", observations, finals, network_of(), windows_s=(60.0, 200.0, 600.0))
    assert model.sizes(observations, network_of()) == pytest.approx(finals)


@pytest.mark.parametrize(("alpha", "scale", "start"), [(None, 3000, 0), (None, 3000, 4), (0.02, 300, 0)])
def test_a_poisson_model_continues_the_process_that_it_assumes(alpha, scale, start):
    def rate(time, reposts):
        return scale * (time - start + 3) ** -GAMMAS[13] * (-np.expm1(-alpha * (reposts + 1)) if alpha else 1)

    times = [*range(start, BINS + 1), BINS * HORIZON_S / WINDOW_S]
    *reposts, final = solve_ivp(rate, (start, times[-1]), [0], t_eval=times, rtol=1e-8).y[0]
    counts = np.pad(np.diff(reposts), (start, 0))
    table = Table(counts[None], np.array([WINDOW_S]), np.array(reposts[-1:]), np.array([np.nan]))
    prior = {"centre": GAMMAS[13], "width": 0.01} if alpha else {"centre": 0.5, "width": 10}
    growth = Poisson(HORIZON_S, delay=3, alpha=alpha, **prior).growth(table)
    assert growth == pytest.approx(final - reposts[-1], rel=0.05)


def test_the_cascade_graph_joins_reposts_and_follows_among_sharers():
    network = network_of([("reposter2", "reposter0"), ("reposter0", "author"), ("reposter0", "outsider")])
    cascade = observation(size=3, parents=np.array([-1, 0, 1, -1]))
    edges = cascade_graph(cascade, network.rows(cascade.users), network)
    assert edges.T.tolist() == [[0, 1], [0, 3], [1, 2], [1, 3]]


def test_walks_follow_the_reposts_to_their_end():
    walks = Walks.of(observation(size=3, parents=np.arange(-1, 3)), network_of())
    lengths = (walks.steps >= 0).sum(axis=1).repeat(walks.copies.sum(axis=1).astype(int))
    assert np.bincount(lengths)[2:] == pytest.approx([WALKS / 3] * 3, rel=0.25)


def test_a_narrow_neighbourhood_is_exact_to_three_hops():
    network = network_of([("b", "author"), ("c", "b"), ("d", "c"), ("e", "d"), ("b", "d"), ("author", "b")])
    around = Neighbourhood.of(observation(), network)
    assert around.weights.tolist() == [0, 1, 1, 1]
    assert sorted(around.edges.T.tolist()) == [[0, 1], [1, 2], [2, 3], [3, 1]]


def test_a_wide_neighbourhood_is_a_weighted_sample_that_ignores_the_order_of_joining():
    follows = fans("author", 500) + [edge for fan, _ in fans("author", 500) for edge in fans(fan, 3)]
    first, second = (Neighbourhood.of(observation(), network_of(each)) for each in (follows, follows[::-1]))
    assert len(first.weights) == 1 + 2 * neighbourhood.MOST_PER_HOP
    assert first.weights.sum() == pytest.approx(2000)
    assert set(first.users.keys) == set(second.users.keys)


def test_short_memory_keeps_an_even_sample_of_the_scenes(monkeypatch):
    monkeypatch.setattr("streamproc.models.baselines.neural.sample.MOST_BYTES", 80_000)
    random, network = np.random.default_rng(0), network_of(fans("famous", 30) + fans("obscure", 2))
    observations = [by_audience(grows, random) for grows in [0, 1] * 150]
    sample = Sample(Neighbourhood.of, random)
    sample.add(observations, network)
    kept = sample.scenes(np.ones(300, bool))
    assert 20 < len(kept) < 150
    assert min(kept) < 50 < 250 < max(kept)
    assert all(len(scene.weights) == (31 if place % 2 else 3) for place, scene in kept.items())


@pytest.mark.parametrize(("name", "make"), [("trees", by_timing), ("deepcas", by_shape), ("tsgnn", by_topic)])
def test_a_seed_gives_the_same_model(name, make):
    random, network = np.random.default_rng(0), network_of(fans("famous", 5))
    observations = [make(grows, random) for grows in [0, 1] * 30]
    finals = np.tile([10, 30], 30) + random.integers(5, size=60)
    first, second = (
        train(name, observations, finals, network).sizes(observations, network) for _ in range(2)
    )
    assert first.tolist() == second.tolist()
