"""The service as its users meet it."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import URLError
from urllib.request import urlopen

import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamproc.formats.dump import write_dump
from tests.pipeline import T0, post, repost, reposts
from tools.broker import free_port
from tools.compare import against_replay, differences, read_lines
from tools.deployment import BIN

OWN_AGENT = """
from streamproc import app

@app.agent(app.alerts)
async def page(alerts):
    async for alert in alerts:
        print("PAGED " + alert["alert_id"])
"""


@pytest.fixture(scope="module")
def pega(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pega")
    write_dump(simulated.head(len(simulated) * 3 // 4), folder / "past.parquet")
    command = [
        "train",
        folder / "past.parquet",
        "--model",
        "pega",
        "--windows",
        "30m,2h",
        "--out",
        folder / "model",
    ]
    subprocess.run([BIN / "streamproc", *command], check=True)
    return folder / "model"


def test_two_workers_with_a_kill_give_what_replay_gives(deployment, rehearsal, pega, tmp_path):
    topics = tmp_path / "topics.yaml"
    topics.write_text(
        deployment.settings.topics.read_text().replace("partitions: 1 # one", "partitions: 2 # one")
    )
    deployment.variables |= {"model": pega, "topics": topics}
    assert "prediction-jobs: 2 partitions" in deployment.run("topics").stdout
    deployment.run("replay", rehearsal.dump, "--out", tmp_path / "replayed")
    workers = [deployment.start_worker("tools.faults") for _ in range(2)]
    deployment.wait(lambda: all("Restored" in deployment.log(worker) for worker in workers))
    killed, out_of_memory = deployment.arm("kill-after-commit"), deployment.arm("out-of-memory")
    deployment.run("publish", rehearsal.dump, "--speed", 50_000)
    deployment.wait_past(rehearsal.end_s)
    assert (killed(), out_of_memory(), sorted(worker.poll() or 0 for worker in workers)) == (
        True,
        True,
        [-9, 0],
    )
    assert {forecast["model"] for forecast in deployment.read("cascade-forecasts")} == {"pega"}
    assert against_replay(deployment, tmp_path / "replayed") == {}


def test_a_new_model_with_other_windows_takes_over_the_state(
    deployment, simulated, rehearsal, pega, tmp_path
):
    """The gap between the halves stands for the time that passes during the restart."""
    cut_s, gap_s = rehearsal.end_s - 86_400, 600
    halves = [simulated.filter(pl.col("time") < cut_s), simulated.filter(pl.col("time") > cut_s + gap_s)]
    for name, events in ("first", halves[0]), ("second", halves[1]), ("whole", pl.concat(halves)):
        write_dump(events, tmp_path / f"{name}.parquet")
    deployment.run("publish", tmp_path / "first.parquet", "--keep-open")
    old = deployment.start_worker()
    deployment.wait_past(halves[0]["time"].max())
    old.terminate()
    assert old.wait(30) == 0
    deployment.run("publish", tmp_path / "second.parquet")
    deployment.start_worker(model=pega)
    deployment.run("replay", tmp_path / "whole.parquet", "--model", pega, "--out", tmp_path / "replayed")
    deployment.wait_past(rehearsal.end_s)
    sides = deployment.read("cascade-forecasts"), read_lines(tmp_path / "replayed" / "forecasts.jsonl")
    served, replayed = ([each for each in side if each["time"] > cut_s + gap_s] for side in sides)
    assert any(each["time"] - each["window_s"] < cut_s for each in served)
    assert differences(served, replayed) == []


def test_a_live_producer_gets_its_alert_and_an_own_agent_hears_it(deployment, produce, tmp_path):
    (tmp_path / "pager.py").write_text(OWN_AGENT)
    port = free_port()
    worker = deployment.start_worker(
        "pager", windows="2s", horizon="6s", grace="1s", hot_size=6, metrics_port=port
    )
    deployment.wait(lambda: get(port, "/readyz") == "ok\n")
    now = time.time() - T0
    produce(post(now, text="hello"), b"{broken", key=b"any key", compression_type="zstd")
    produce(*reposts(5, now + 0.1), compression_type="snappy", partition=0)
    produce(repost(now + 0.2, "last"), compression_type="lz4")
    deployment.wait(lambda: deployment.read("cascade-outcomes") and "PAGED" in deployment.log(worker))
    (alert,), (forecast,), (letter,) = map(
        deployment.read, ["hot-topic-alerts", "cascade-forecasts", "dead-letters"]
    )
    assert deployment.log(worker).count(f"PAGED {alert['alert_id']}") == 1
    assert (forecast["observed_size"], letter["source"]["topic"]) == (6, deployment.topic("repost-events"))
    families = text_string_to_metric_families(get(port, "/metrics"))
    samples = {
        sample.name.removeprefix("streamproc_"): sample.value for each in families for sample in each.samples
    }
    assert [samples[f"{name}_total"] for name in ("events", "rejected", "alerts", "scored_forecasts")] == [
        7,
        1,
        1,
        1,
    ]
    assert get(port, "/table") is None
    command = [BIN / "streamproc", "alerts"]
    with subprocess.Popen(command, env=deployment.environment(), stdout=subprocess.PIPE) as follower:
        line = follower.stdout.readline()
        follower.terminate()
    assert json.loads(line) == alert


def test_publishing_a_dump_again_warns_and_changes_nothing(deployment, rehearsal):
    deployment.start_worker()
    assert "PREFIX" not in deployment.run("publish", rehearsal.dump).stderr
    deployment.wait_past(rehearsal.end_s)
    assert "STREAMPROC_PREFIX" in deployment.run("publish", rehearsal.dump).stderr
    deployment.wait_past(deployment.clock() + 2)
    rehearsal.check(deployment)


def test_faust_lists_the_stages():
    listing = subprocess.run(
        [BIN / "faust", "-A", "streamproc", "agents"], capture_output=True, text=True, check=True
    )
    assert all(f"@{stage}" in listing.stdout for stage in ("intake", "cascades", "predictor"))


def get(port, path):
    try:
        with urlopen(f"http://127.0.0.1:{port}{path}", timeout=10) as response:
            return response.read().decode()
    except URLError:
        return None


def test_the_consumer_in_the_docs_works_as_pasted(deployment, produce):
    page = (Path(__file__).parents[2] / "docs" / "guarantees.md").read_text()
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1].replace(
        "localhost:9092", deployment.settings.broker
    )
    deployment.run("topics")
    produce({"cascade_id": "c7"}, topic="hot-topic-alerts")
    command = [sys.executable, "-c", code.replace("hot-topic-alerts", deployment.topic("hot-topic-alerts"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as consumer:
        line = consumer.stdout.readline()
        consumer.terminate()
    assert line == b"c7\n"
