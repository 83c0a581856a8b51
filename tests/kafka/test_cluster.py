"""A cluster that doesn't fit is handled, or refused by name."""

import pytest
from kafka import TopicPartition
from kafka.admin import ConfigResource

from streamproc.stages.stage import Topic
from tests.pipeline import T0, post, repost, reposts
from tools.broker import free_port
from tools.deployment import Deployment


@pytest.fixture
def stopped(deployment, produce):
    """A deployment that has an open cascade of five reposts, and no worker."""
    deployment.variables["windows"] = "1h"
    deployment.run("topics")
    produce(post(), *reposts(5), partition=0)
    worker = deployment.start_worker()
    deployment.wait_past(T0 - 10)
    worker.terminate()
    assert worker.wait(60) == 0
    return deployment


def refusal(deployment):
    worker = deployment.start_worker()
    assert worker.wait(60) == 1
    assert "Traceback" not in deployment.log(worker)
    return deployment.log(worker)


def test_topics_as_a_broker_makes_them_by_default_work(deployment, rehearsal, client):
    names = [deployment.topic(name) for name in (*Topic, "predictor-changelog")]
    client.create_topics(names, wait_for_metadata=True)
    deployment.run("publish", rehearsal.dump)
    deployment.start_worker()
    rehearsal.check(deployment)
    configs = client.describe_configs([ConfigResource("topic", names[-1])])["topic"][names[-1]]
    assert configs["retention.ms"]["value"] == "-1"


def test_a_compacted_topic_is_refused(deployment, client):
    name = deployment.topic("hot-topic-alerts")
    client.create_topics({name: {"configs": {"cleanup.policy": "compact"}}}, wait_for_metadata=True)
    assert f"{name} has cleanup.policy=compact" in deployment.run("topics", check=False).stderr


def test_input_partitions_may_be_added_but_no_others(stopped, client, produce):
    client.create_partitions({stopped.topic("repost-events"): 5})
    stopped.run("topics")
    produce(repost(3000, "new"), post(4000, "later"), partition=4)
    worker = stopped.start_worker()
    stopped.wait_past(T0 + 3600)
    assert [forecast["observed_size"] for forecast in stopped.read("cascade-forecasts")] == [6]
    worker.terminate()
    worker.wait(60)
    client.create_partitions({stopped.topic("cascade-events"): 3})
    assert "cascade-events went from 2 partitions to 3" in refusal(stopped)


def test_input_that_was_deleted_unread_is_not_passed_over(stopped, client, produce):
    produce(repost(3000, "lost"), repost(3001, "kept"), post(4000, "later"), partition=0)
    client.delete_records({TopicPartition(stopped.topic("repost-events"), 0): 7})
    assert "partition 0: offsets 6 to 6 were deleted before they were read" in refusal(stopped)
    stopped.start_worker(skip_lost_input=1)
    stopped.wait_past(T0 + 3600)
    assert [forecast["observed_size"] for forecast in stopped.read("cascade-forecasts")] == [6]


def test_a_foreign_changelog_record_is_refused(stopped, produce):
    produce(b"junk", topic="predictor-changelog")
    assert "predictor-changelog, partition 0, offset" in refusal(stopped)


def test_a_deleted_changelog_is_refused(stopped, client):
    client.delete_topics([stopped.topic("predictor-changelog")])
    assert "predictor-changelog has lost the state of predictor-0" in refusal(stopped)


def test_with_no_broker_a_command_gives_up_and_a_worker_waits(tmp_path):
    with Deployment(f"127.0.0.1:{free_port()}", tmp_path) as deployment:
        worker = deployment.start_worker()
        done = deployment.run("topics", check=False)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert "no Kafka broker answers at 127.0.0.1" in done.stderr
        deployment.wait(lambda: "Waiting for Kafka" in deployment.log(worker))
        worker.terminate()
        assert worker.wait(60) == 0
