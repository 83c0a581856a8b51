"""The same events give the same results, however they travel."""

import random
from hashlib import sha256
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc.metrics import Metric
from streamproc.models.interface import Model, Prediction
from streamproc.models.serving import Forecaster
from streamproc.rules import Rules
from streamproc.settings import Settings
from tests.pipeline import T0, Pipeline, event, follow, post, repost, unrepost
from tools.compare import differences

GRACE_S, HORIZON_S = 10, 400


class Fingerprint(Model):
    """A forecast that changes if anything that a model can see does."""

    def predict(self, observations, network, hot_size):
        marks = np.array([self.mark(each, network) for each in observations])
        return Prediction(1000 + 1000 * marks, 1000 + 0 * marks, 2000 + marks, marks**4)

    def mark(self, observation, network):
        rows = network.rows(observation.users)
        known = rows[rows >= 0]
        histories = [
            [network.posts.texts[post] for post in history if post >= 0]
            for history in network.histories[known]
        ]
        audience = sorted(network.names[network.graph.audiences.neighbours(known)[0]])
        arrays = observation.ages_s, observation.followers, observation.parents, observation.records, rows < 0
        seen = observation.text, observation.users, [array.tolist() for array in arrays], histories, audience
        return int.from_bytes(sha256(repr(seen).encode()).digest()[:4]) / 2**32

    def save(self, folder):
        raise NotImplementedError


def story(seed, length=400):
    """Every kind of event among a few users, with many ties."""
    draw, events, age, cascades = random.Random(seed), [], 0, ["c0"]
    for number in range(length):
        age += draw.choice([0, 0, 0, 1, 2, 5, 30])
        user, other = (f"u{draw.randrange(25)}" for _ in range(2))
        cascade = draw.choice(cascades[-4:])
        choices = {
            12: post(
                age + draw.choice([0, 3]), f"c{number}", user, text=draw.choice(["", f"about {number}"])
            ),
            70: repost(age, user, cascade, parent_user_id=draw.choice([None, other]), followers=number),
            10: follow(age, user, other),
            5: unrepost(age, user, cascade),
            3: follow(age, user, other, "unfollow"),
            1: event("delete", age, cascade_id=cascade),
            1.5: event("forget", age, user_id=user),
        }
        events += draw.choices(list(choices.values()), list(choices))
        if events[-1]["type"] == "post":
            cascades.append(f"c{number}")
    return sorted(events, key=lambda each: each["time"])


def pipeline(partitions=(1, 1, 1), seed=0):
    chosen = Settings.read(
        windows="20s,60s,200s", horizon=f"{HORIZON_S}s", min_observed=2, hot_size=6, user_ttl="500s"
    )
    return Pipeline(partitions, seed, Forecaster("fingerprint", Fingerprint(), Rules.of(chosen)))


def finish(pipeline, events, **options):
    with patch("streamproc.stages.predictor.SNAPSHOT_EVENTS", 7):
        return pipeline.signal("end", max(each["time"] for each in events)).run(**options)


def assert_same(one, other):
    assert other.forecasts
    for topic in "forecasts", "alerts", "outcomes":
        assert differences(getattr(one, topic), getattr(other, topic)) == []


seeds = st.integers(0, 10**6)
layouts = st.tuples(*[st.integers(1, 3)] * 3)


@settings(max_examples=12)
@given(seeds, layouts, st.integers(1, 60), st.sampled_from([0, 0.3]))
def test_batches_partitions_and_restarts_change_nothing(seed, partitions, batch, restarts):
    events = story(seed)
    scattered = finish(pipeline(partitions, seed).send(*events), events, batch=batch, restarts=restarts)
    assert_same(scattered, finish(pipeline().send(*events), events))


@settings(max_examples=10)
@given(seeds, layouts)
def test_disorder_and_repeats_within_the_grace_change_nothing(seed, partitions):
    events, draw = story(seed), random.Random(seed)
    shuffled = sorted(
        events + draw.sample(events, 100), key=lambda each: each["time"] + draw.uniform(0, GRACE_S)
    )
    disordered = finish(pipeline(partitions, seed).send(*shuffled), events, batch=20)
    assert disordered.counts[Metric.LATE_EVENTS] == 0
    assert_same(disordered, finish(pipeline().send(*events), events))


@settings(max_examples=12)
@given(seeds, st.integers(150, 399))
def test_cutting_a_dump_changes_no_earlier_forecast(seed, length):
    events = story(seed)
    cut_s = events[length]["time"]
    past = [each for each in events if each["time"] <= cut_s]
    short, whole = (finish(pipeline().send(*dump), dump) for dump in (past, events))
    for topic in "forecasts", "alerts", "outcomes":
        earlier = ([each for each in getattr(run, topic) if each["time"] <= cut_s] for run in (short, whole))
        assert differences(*earlier) == []
    assert any(each["time"] <= cut_s for each in short.forecasts)


@settings(max_examples=12)
@given(seeds)
def test_late_repeats_change_nothing(seed):
    events, draw = story(seed), random.Random(seed)
    repeats = [
        (each["time"] + draw.uniform(3 * GRACE_S, HORIZON_S / 2), each) for each in draw.sample(events, 150)
    ]
    arrivals = sorted([(each["time"], each) for each in events] + repeats, key=lambda arrival: arrival[0])
    repeated = finish(pipeline().send(*(each for _, each in arrivals)), events, batch=3)
    assert repeated.counts[Metric.LATE_EVENTS] > 50
    assert_same(repeated, finish(pipeline().send(*events), events))


def test_state_levels_off_under_steady_traffic():
    steady, sizes = Pipeline(windows="1m", horizon="10m", user_ttl="20m"), []
    for horizon in range(10):
        for age in range(horizon * 600, (horizon + 1) * 600, 3):
            steady.send(
                post(age, f"c{age}", f"u{age}", text=f"news {age}"), follow(age, f"u{age}", f"u{age - 3}")
            )
            steady.send(
                *(repost(age + 1, f"r{age}-{n}", f"c{age}") for n in range(5)),
                follow(age, "a", f"{age}", "unfollow"),
            )
        sizes.append(len(steady.run(batch=100).state))
    assert steady.outcomes[-1]["time"] > T0 + 5000
    assert sizes[0] * 1.3 < max(sizes[3:6])
    assert max(sizes[6:]) < max(sizes[3:6]) * 1.1
