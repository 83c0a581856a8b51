"""One chaos run, from the dump to the verdict."""

import json
import random
import time
from collections import Counter
from concurrent.futures import Future
from itertools import cycle, islice
from pathlib import Path
from threading import Thread
from typing import Any

from streamproc.formats.dump import read_dump, write_dump
from streamproc.stages.stage import Topic
from tools.broker import Broker, free_port
from tools.chaos.feed import HEAD_START, Feed, unruly_dump
from tools.chaos.link import Link
from tools.chaos.storm import Storm
from tools.compare import against_replay
from tools.deployment import Deployment

TRAINING_EVENTS = 60_000


def run(
    folder: Path, events: int, faults: int, seed: int, model: str, kinds: list[str] | None = None
) -> dict[str, Any]:
    """`model` is trained on a small simulation first, unless it is `untrained`."""
    link = Link(port := free_port())
    overrides = {
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,LINK:PLAINTEXT",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{(direct := free_port())},LINK://{link.address}",
    }
    with (
        (folder / "broker.log").open("wb") as log,
        Broker(folder / "kafka", direct, log, [f"LINK://127.0.0.1:{port}"], overrides) as broker,
        Deployment(broker.address, folder, hot_size=40) as deployment,
    ):
        dump = _rehearse(deployment, events, seed, model)
        storm, feed = Storm(deployment, broker, link, seed), Feed(read_dump(dump), faults)
        plan = list(islice(cycle(kinds or storm.faults), faults))
        random.Random(seed).shuffle(plan)
        recoveries_s = _weather(deployment, storm, feed, plan)
        report = {
            "events": len(feed),
            "faults": Counter(plan),
            "forecasts": len(deployment.read(Topic.FORECASTS)),
            "alerts": len(deployment.read(Topic.ALERTS)),
            "seconds_from_kill_to_flow": sorted(s for name, s in recoveries_s if name.startswith("kill")),
            "unplanned_exits": storm.unplanned_exits,
            "differences": against_replay(deployment, folder / "replayed"),
        }
    link.close()
    return report


def _rehearse(deployment: Deployment, events: int, seed: int, model: str) -> Path:
    folder = deployment.folder
    if model != "untrained":
        write_dump(unruly_dump(TRAINING_EVENTS, seed + 1), folder / "past.parquet")
        deployment.run("train", folder / "past.parquet", "--model", model, "--out", folder / "model")
        deployment.variables["model"] = folder / "model"
    write_dump(unruly_dump(events, seed), folder / "dump.parquet")
    deployment.run("replay", folder / "dump.parquet", "--out", folder / "replayed")
    return folder / "dump.parquet"


def _weather(deployment: Deployment, storm: Storm, feed: Feed, plan: list[str]) -> list[tuple[str, float]]:
    """After each fault, the time until the predictor has passed all that was published before it."""

    def catch_up() -> float:
        began, reached_s = time.monotonic(), feed.reached_s
        storm.staff()
        storm.wait(lambda: (published.done() and published.result()) or deployment.clock() > reached_s)
        return round(time.monotonic() - began, 1)

    def publish() -> None:
        try:
            published.set_result(feed.run(deployment.settings))
        except Exception as error:
            published.set_exception(error)

    published: Future[None] = Future()
    Thread(target=publish, daemon=True).start()
    storm.wait(lambda: feed.sent >= HEAD_START * len(feed))
    catch_up()
    recoveries_s = []
    for name in plan:
        if published.done():
            raise RuntimeError("the dump ran out before the faults did")
        storm.faults[name]()
        recoveries_s.append((name, catch_up()))
        feed.faults_left -= 1
        print(
            json.dumps({"fault": name, "recovered_s": recoveries_s[-1][1], "published": feed.sent}),
            flush=True,
        )
    published.result(timeout=600)
    catch_up()
    return recoveries_s
