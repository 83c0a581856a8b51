from collections import Counter, deque
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from streamproc.formats.dump import read_dump, write_dump
from streamproc.messages.columns import of_events
from streamproc.messages.events import Event, Kind
from streamproc.models import plus
from streamproc.models.interface import Plan
from streamproc.models.plus.features import Features
from streamproc.models.plus.wording import Subjects
from streamproc.models.untrained import untrained
from streamproc.replay import run_stages
from streamproc.rules import Rules
from streamproc.settings import Settings
from streamproc.simulation import simulate
from streamproc.state.network import Network
from streamproc.state.store import Store
from streamproc.text import words
from streamproc.training import train

DAY_S, YEAR_S = 86_400, 365 * 86_400
HOT_SIZE = 40
SETTINGS = Settings()


class Witness:
    """A desk that has the models forecast each job, and notes how its cascade ends."""

    def __init__(self, models):
        self.models, self.jobs, self.finals = models, [], {}
        self.predictions = {name: [] for name in models}

    def handle(self, reports, network):
        jobs = [report.observation() for report in reports if report.kind is Kind.JOB]
        self.jobs, self.network = self.jobs + jobs, network
        self.finals |= {report.cascade: report.size for report in reports if report.kind is Kind.OUTCOME}
        for name, model in self.models.items() if jobs else ():
            self.predictions[name].append(model.predict(jobs, network, HOT_SIZE))
        return []


class Trial(NamedTuple):
    """The forecasts that the models made after their training's end."""

    models: dict
    jobs: list
    network: Network
    final: np.ndarray
    predictions: dict

    def msle(self, name, window_s):
        observed = np.array([job.size for job in self.jobs])
        errors = np.log2((self.predictions[name][0] - observed + 1) / (self.final - observed + 1)) ** 2
        return errors[[job.window_s == window_s for job in self.jobs]].mean()


def dump_of(events, folder):
    write_dump(events, folder / "dump.parquet")
    return read_dump(folder / "dump.parquet")


def trained(dump, name="peg-plus"):
    return train(dump, name, SETTINGS, lambda _: lambda _: None).model


def witness(dump, models):
    desk, rules = Witness(models), replace(Rules.of(SETTINGS), hot_size=2**62)
    deque(run_stages(dump, rules, lambda _: desk, Counter(), lambda _: None), maxlen=0)
    return desk


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder, events = tmp_path_factory.mktemp("plus"), simulate(2_000, 40_000, 30_000, seed=3, days=9)
    cut = events["time"].min() + 5 * DAY_S
    past = dump_of(events.filter(pl.col("time") < cut), folder)
    models = {name: trained(past, name) for name in ("peg-plus", "peg-plus-no-peg")}
    desk = witness(dump_of(events, folder), models | {"untrained": untrained(DAY_S)})
    new = [at for at, job in enumerate(desk.jobs) if job.posted_s >= cut and job.cascade_id in desk.finals]
    jobs = [desk.jobs[at] for at in new]
    predictions = {name: np.hstack(parts)[:, new] for name, parts in desk.predictions.items()}
    return Trial(models, jobs, desk.network, np.array([desk.finals[j.cascade_id] for j in jobs]), predictions)


def assert_usable(prediction, jobs):
    assert np.isfinite(prediction).all()
    assert (
        np.diff([[job.size for job in jobs], prediction.low, prediction.size, prediction.high], axis=0) >= 0
    ).all()
    assert ((prediction.hot_probability >= 0) & (prediction.hot_probability <= 1)).all()


@pytest.mark.parametrize("window_s", [600, 5_400])
def test_it_beats_the_untrained_model(trial, window_s):
    assert trial.msle("peg-plus", window_s) < 0.85 * trial.msle("untrained", window_s)


def test_taking_peg_out_costs_a_tenth_at_the_first_window(trial):
    assert trial.msle("peg-plus-no-peg", 600) > 1.1 * trial.msle("peg-plus", 600)


def test_the_interval_holds_four_in_five(trial):
    _, low, high, _ = trial.predictions["peg-plus"]
    assert 0.75 < np.mean((low <= trial.final) & (trial.final <= high)) < 0.9


def test_the_hot_probability_is_calibrated(trial):
    pending = [job.size < HOT_SIZE for job in trial.jobs]
    chance, hot = trial.predictions["peg-plus"][3, pending], trial.final[pending] >= HOT_SIZE
    gaps = [abs(chance[rows].mean() - hot[rows].mean()) for rows in np.array_split(chance.argsort(), 5)]
    assert np.mean(gaps) < 0.05


def test_the_hot_probability_agrees_with_the_quantiles(trial):
    model, job = trial.models["peg-plus"], max(trial.jobs, key=lambda job: job.size / job.window_s)
    size, low, high, _ = np.ravel(model.predict([job], trial.network, HOT_SIZE))
    sizes = [job.size, round(low), round(size), round(high)]
    chances = [model.predict([job], trial.network, hot_size).hot_probability[0] for hot_size in sizes]
    assert chances == pytest.approx([1, 0.9, 0.5, 0.1], abs=0.03)


def test_a_forecast_ignores_the_rest_of_its_batch(trial):
    model, jobs = trial.models["peg-plus"], trial.jobs[:200]
    alone = np.hstack([model.predict([job], trial.network, HOT_SIZE) for job in jobs])
    assert np.array(model.predict(jobs, trial.network, HOT_SIZE)) == pytest.approx(alone, rel=1e-5)


def test_what_the_trees_read_is_the_same_to_the_bit_in_any_batch(trial):
    jobs = trial.jobs[:200]
    for together, alone in zip(
        Features.of(jobs), Features.join([Features.of([j]) for j in jobs]), strict=True
    ):
        np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize("name", ["peg-plus", "peg-plus-no-peg"])
def test_a_saved_model_says_the_same(trial, name, tmp_path):
    model, jobs = trial.models[name], trial.jobs[:50]
    model.save(tmp_path)
    loaded = plus.load(name, tmp_path, "cpu")
    expected = np.array(model.predict(jobs, trial.network, HOT_SIZE))
    assert np.array(loaded.predict(jobs, trial.network, HOT_SIZE)) == pytest.approx(expected, rel=1e-5)
    assert loaded.explain(jobs[:3], trial.network) == model.explain(jobs[:3], trial.network)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".txt", ".safetensors"}


def test_it_serves_a_stream_that_lacks_what_it_learned_from(trial):
    jobs = [
        replace(
            job,
            text="",
            followers=job.followers * np.nan,
            parents=job.parents * 0 - 1,
            records=job.records * 0,
        )
        for job in trial.jobs
    ]
    prediction = trial.models["peg-plus"].predict(jobs, Network(Store(), 1_000 * DAY_S), HOT_SIZE)
    assert_usable(prediction, jobs)
    assert np.median(prediction.size / trial.final) == pytest.approx(1, abs=0.25)


def test_it_learns_from_a_few_bare_cascades(trial, tmp_path):
    events = simulate(300, 5_000, 900, seed=0).filter(pl.col("type") != "follow")
    model = trained(dump_of(events.select("type", "time", "cascade_id", "user_id"), tmp_path))
    model.save(tmp_path)
    model = plus.load("peg-plus", tmp_path, "cpu")
    assert_usable(model.predict(trial.jobs, trial.network, HOT_SIZE), trial.jobs)
    assert model.explain(trial.jobs[:1], trial.network)[0].topic_words == []


@pytest.mark.parametrize("name", ["peg-plus", "peg-plus-no-peg"])
def test_topic_words_are_the_posts_own_and_lead_with_its_tag(trial, name):
    jobs = trial.jobs[::20]
    for job, insight in zip(jobs, trial.models[name].explain(jobs, trial.network), strict=True):
        assert insight.topic_words[0] == job.text.rpartition("#")[2]
        assert set(insight.topic_words) <= set(words(job.text))


def test_key_words_put_new_and_rare_words_before_common_ones():
    subjects = Subjects.fit(["the hail"] * 3 + ["the harbour report"] * 6 + ["the weather report"] * 30)
    text = f"Report: the harbour flooded, 2024 {'a' * 100} https://example.com/#top"
    assert subjects.key_words(text) == ["flooded", "harbour", "report", "the"]
    assert subjects.key_words("") == []


def test_the_likely_next_are_exposed_users_who_like_the_subject(trial):
    """For most pairs of subjects, since two may share a topic."""

    def likely_next(liked, other):
        posts = dict.fromkeys(["author", "fan", "stranger", "reposter"], liked) | {"cynic": other}
        network = Network(Store(), 1_000 * DAY_S)
        network.apply(of_events([Event(0, Kind.POST, user, user, text=text) for user, text in posts.items()]))
        network.apply(
            of_events(
                [Event(0, Kind.FOLLOW, user=user, other="author") for user in ("cynic", "fan", "reposter")]
            )
        )
        job = replace(trial.jobs[0], text=liked, users=["author", "reposter"])
        return trial.models["peg-plus"].explain([job], network)[0].likely_next

    texts = {job.text.rpartition("#")[2]: job.text for job in trial.jobs}.values()
    found = [likely_next(*pair) for pair in permutations(texts, 2)]
    assert all(sorted(users) == ["cynic", "fan"] for users in found)
    assert np.mean([users[0] == "fan" for users in found]) > 0.85


@pytest.mark.parametrize("plan", [Plan((0.002,), 1), Plan((600, 660), 700), Plan((YEAR_S,), 5 * YEAR_S)])
def test_it_watches_its_windows_and_more_ages_before_the_horizon(plan):
    ages_s = plus.trainer("peg-plus", plan).ages_s
    assert set(ages_s) > set(plan.windows_s)
    assert 0 < min(ages_s) < max(ages_s) < plan.horizon_s


@pytest.mark.parametrize(("served", "watched"), [(1, 1), (5, 2), (50, 2)])
def test_it_watches_cascades_too_small_to_be_forecast(served, watched):
    assert plus.trainer("peg-plus", Plan((600,), DAY_S, min_observed=served)).least_observed == watched
