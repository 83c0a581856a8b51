from dataclasses import replace

import numpy as np
import pytest
import torch

from streamproc.errors import Mistake
from streamproc.messages.columns import of_events
from streamproc.messages.events import Event, Kind
from streamproc.models import peg
from streamproc.models.interface import Labels, Observation, Plan
from streamproc.models.peg.examples import Examples
from streamproc.models.peg.recording import Recording
from streamproc.models.peg.vocabulary import Vocabulary
from streamproc.state.network import Network
from streamproc.state.store import Store

PLAN = Plan(windows_s=(600.0, 5400.0), horizon_s=86_400.0)
TOPICS = [[f"{stem}{number}" for number in range(60)] for stem in ("goal", "vote")]
AUTHORS, FANS, SIZE = 10, 60, 5


class Town:
    """Each author's fans repost one of two topics. A cascade triples if it is on that topic."""

    def __init__(self, texts=True, graph=True):
        self.random, self.texts, self.graph = np.random.default_rng(0), texts, graph
        self.network, self.posts = Network(Store(), 86_400_000), 0
        for author in list(range(AUTHORS)) * 8:
            self.share(author, author % 2)

    def fans(self, author):
        return [f"fan{author}-{fan:02}" for fan in range(FANS)]

    def text(self, topic):
        return " ".join(self.random.choice(TOPICS[topic], 10)) if self.texts else ""

    def share(self, author, topic):
        self.posts += 1
        post, name = f"post{self.posts}", f"author{author}"
        reposts = [Event(1, Kind.REPOST, post, fan, name if self.graph else "") for fan in self.fans(author)]
        self.network.apply(of_events([Event(0, Kind.POST, post, name, text=self.text(topic)), *reposts]))

    def observe(self, author, topic, window_s=600.0):
        users = [f"author{author}", *self.fans(author)[: SIZE - 1], "stranger"]
        zeros = np.zeros(len(users))
        return Observation(
            "c", self.text(topic), 0, window_s, users, zeros, zeros, zeros.astype(int), zeros[:, None]
        )

    def survey(self):
        return [self.observe(author, topic) for author in range(AUTHORS) for topic in (0, 1)]

    def lessons(self, watch, rounds=10):
        finals = []
        for turn in range(rounds):
            watch(self.survey(), self.network)
            finals += [
                SIZE * (3 if author % 2 == topic else 1.2) for author in range(AUTHORS) for topic in (0, 1)
            ]
            self.share(turn % AUTHORS, turn % 2)
        rows, ones = np.arange(len(finals)), np.ones(len(finals))
        new = rows >= 0.8 * len(rows)
        return Labels(rows, 600 * ones, SIZE * ones, np.array(finals), ~new, new, {})

    def train(self, name="pega", plan=PLAN):
        trainer = peg.trainer(name, plan)
        return trainer.fit(self.lessons(trainer.watch), lambda _: None)


@pytest.fixture(scope="module", params=["pega", "pegl"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return Town().train(name)


@pytest.fixture
def town():
    return Town()


@pytest.fixture
def reload(model, name, tmp_path):
    model.save(tmp_path)
    return lambda device="cpu": peg.load(name, tmp_path, device)


def test_it_learns_that_a_post_spreads_where_it_suits_the_audience(model, town):
    suited, unsuited = (
        model.sizes([town.observe(author, (author + shift) % 2) for author in range(AUTHORS)], town.network)
        for shift in (0, 1)
    )
    errors = np.concatenate([suited / (3 * SIZE), unsuited / (1.2 * SIZE)]) - 1
    assert np.mean(errors**2) < 0.06  # the best constant's MRSE is 0.155


def test_a_saved_model_forecasts_the_same_one_at_a_time(model, reload, town):
    observations, loaded = town.survey(), reload()
    alone = np.hstack([loaded.predict([each], town.network, 12) for each in observations])
    np.testing.assert_allclose(alone, model.predict(observations, town.network, 12), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("change", ["repost", "delete", "forget"])
def test_warm_caches_follow_the_network(model, reload, town, change):
    observations = town.survey()
    before = model.sizes(observations, town.network)
    if change == "delete":
        town.network.apply(of_events([Event(2, Kind.DELETE, f"post{town.posts}")]))
    elif change == "forget":
        town.network.forget("fan0-07")
    town.share(0, 1)
    after = model.sizes(observations, town.network)
    np.testing.assert_allclose(after, reload().sizes(observations, town.network), rtol=1e-5)
    assert not np.allclose(after, before, rtol=1e-3)


def test_only_changed_histories_are_recomputed(reload, town):
    model, computed = reload(), []
    model.sizes(town.survey(), town.network)
    model.peg.preference.register_forward_hook(lambda _, inputs, result: computed.append(len(result)))
    town.share(3, 0)
    model.sizes(town.survey(), town.network)
    assert computed == [1]  # the author and the fans all have the same history


def test_an_empty_network_and_a_stranger_language_still_give_forecasts(model, town):
    observation = replace(town.observe(0, 0, 5400.0), text="北京大学 ありがとう")
    empty = Network(Store(), 1000)
    [size], [insight] = model.sizes([observation], empty), model.explain([observation], empty)
    assert SIZE < size < 100 * SIZE
    assert (insight.topic_words, insight.likely_next) == ([], [])


def test_an_alert_names_the_topic_and_who_is_next(model, town):
    [insight] = model.explain([town.observe(3, 1)], town.network)
    assert len(set(insight.topic_words) & set(TOPICS[1])) == 6
    assert insight.likely_next == ["fan3-04", "fan3-05", "fan3-06"]


def test_with_no_text_and_no_graph_it_finds_the_best_constant(name, tmp_path):
    town = Town(texts=False, graph=False)
    town.train(name).save(tmp_path)
    finals = SIZE * np.array([3, 1.2])
    sizes = peg.load(name, tmp_path, "auto").sizes(town.survey(), town.network)
    np.testing.assert_allclose(sizes, (1 / finals).sum() / (1 / finals**2).sum(), rtol=0.05)


def test_training_is_repeatable(model, name, town):
    observations = town.survey()
    np.testing.assert_allclose(
        *(each.sizes(observations, town.network) for each in (model, Town().train(name)))
    )


@pytest.mark.parametrize("most_bytes", [10**9, 220_000])
def test_a_recording_gives_the_forecasts_of_its_moments(model, town, most_bytes):
    recording, live = Recording(layers=2, seed=0, most_bytes=most_bytes), []

    def watch(observations, network):
        recording.add(observations, network)
        live.extend(model.sizes(observations, network))
        assert recording.bytes <= most_bytes

    labels = town.lessons(watch)
    bags = torch.from_numpy(model.vocabulary.bags(list(recording.texts)))
    examples = Examples(model.peg, recording, labels, labels.final > 10, bags, PLAN.windows_s)
    assert 0 < examples.count <= 100
    assert (examples.count == 100) == (most_bytes == 10**9)
    for outcome in examples.sample(np.inf):
        np.testing.assert_allclose(outcome.forecast.sizes, np.array(live)[outcome.observations], rtol=1e-5)


def test_the_vocabulary_has_no_word_from_outside_the_training_examples(town):
    trainer = peg.trainer("pega", PLAN)
    batches = iter(range(10))

    def watch(observations, network):
        word = "early" if next(batches) < 8 else "late"
        trainer.watch(
            [replace(each, text=f"{word} {each.text}") for each in observations[:3]] + observations[3:],
            network,
        )

    known = trainer.fit(town.lessons(watch), lambda _: None).vocabulary.words
    assert "early" in known
    assert "late" not in known


def test_the_vocabulary_drops_rare_and_ubiquitous_words():
    vocabulary = Vocabulary.of([*["the 大学"] * 4, *["the flood"] * 3, "the typo", *["the"] * 20], size=10)
    assert vocabulary.words == ["大学", "flood"]
    assert vocabulary.bags(["The flood, 大学", ""]).tolist() == [[2, 1], [0, 0]]


def test_a_missing_device_is_named():
    with pytest.raises(Mistake, match="cuda:99"):
        peg.trainer("pega", replace(PLAN, device="cuda:99"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_model_trained_on_cuda_serves_the_same_on_the_cpu(name, town, tmp_path):
    model, observations = Town().train(name, replace(PLAN, device="cuda")), town.survey()
    model.save(tmp_path)
    on_cpu = peg.load(name, tmp_path, "cpu")
    np.testing.assert_allclose(
        *(each.sizes(observations, town.network) for each in (model, on_cpu)), rtol=1e-4
    )
    assert model.explain(observations, town.network) == on_cpu.explain(observations, town.network)
