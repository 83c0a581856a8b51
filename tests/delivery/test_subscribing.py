"""The commands that read from a real Kafka."""

import json

import pytest

from streamproc.errors import Mistake
from streamproc.formats.dump import read_dump, write_dump
from streamproc.stages.stage import Topic
from tests.results import alert, produce


def keys(receiver):
    return [key.removeprefix("alert-") for key, _ in receiver.posts]


def test_only_committed_alerts_are_printed_and_junk_is_passed_over(run, deployment):
    produce(deployment.settings, alert("a"), b"junk", alert("b"), topic=Topic.ALERTS)
    produce(deployment.settings, alert("aborted"), abort=True)
    lines = run("alerts", "--no-follow", deployment=deployment).stdout.splitlines()
    assert [json.loads(line)["cascade_id"] for line in lines if line.startswith("{")] == ["a", "b"]


def test_a_webhook_misses_nothing_through_restarts(run, deployment, receiver):
    def deliver():
        run("alerts", "--no-follow", "--from-now", "--webhook", receiver.url, deployment=deployment)

    produce(deployment.settings, alert("old"))
    deployment.wait(lambda: deployment.read(Topic.ALERTS))
    deliver()
    produce(deployment.settings, alert("a"), alert("b"), alert("c"))
    deployment.wait(lambda: len(deployment.read(Topic.ALERTS)) == 4)
    receiver.answers = [(200, {}), (403, {})]
    with pytest.raises(Mistake, match="refused the alert alert-b"):
        deliver()
    deliver()
    deliver()
    assert keys(receiver) == ["a", "b", "b", "c"]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_record_gives_back_what_was_published(run, deployment, simulated, tmp_path, suffix):
    sent, saved = tmp_path / "sent.parquet", tmp_path / f"saved.{suffix}"
    write_dump(simulated.tail(3000), sent)
    produce(deployment.settings, b"junk", topic=Topic.EVENTS)
    run("publish", sent, deployment=deployment)
    assert "left out 1 invalid" in run("record", "--out", saved, deployment=deployment).stdout
    assert list(read_dump(saved).batches()) == list(read_dump(sent).batches())


def test_an_empty_topic_gives_no_dump(run, deployment, tmp_path):
    with pytest.raises(Mistake, match="holds no valid event"):
        run("record", "--out", tmp_path / "saved.csv", deployment=deployment)
    assert not (tmp_path / "saved.csv").exists()
