import json
from contextlib import closing
from typing import NamedTuple

import pytest
from kafka import KafkaProducer

from streamproc.kafka.cluster import admin
from tools.compare import against_replay, read_lines
from tools.deployment import Deployment

HOT_SIZE = 30


class Rehearsal(NamedTuple):
    """The simulated dump, and what `replay` makes of it."""

    dump: object
    end_s: float
    replayed: object

    def check(self, deployment):
        deployment.wait_past(self.end_s)
        assert len(read_lines(self.replayed / "alerts.jsonl")) > 20
        assert against_replay(deployment, self.replayed) == {}


@pytest.fixture(scope="session")
def rehearsal(simulated, simulated_dump, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed")
    Deployment("unused:1", folder, hot_size=HOT_SIZE).run("replay", simulated_dump, "--out", folder)
    return Rehearsal(simulated_dump, simulated["time"].max(), folder)


@pytest.fixture
def deployment(deployment):
    deployment.variables["hot_size"] = HOT_SIZE
    return deployment


@pytest.fixture
def client(deployment):
    with admin(deployment.settings) as client:
        yield client


@pytest.fixture
def produce(deployment):
    def produce(*messages, topic="repost-events", partition=None, key=None, **options):
        with closing(KafkaProducer(bootstrap_servers=deployment.settings.broker, **options)) as producer:
            for message in messages:
                value = json.dumps(message).encode() if isinstance(message, dict) else message
                producer.send(deployment.topic(topic), value, key, partition=partition).get(30)

    return produce
