"""Times workers on the workload: the rate at full speed, the delay at a live pace, and a recovery."""

import json
import shutil
import time
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from subprocess import Popen
from urllib.request import urlopen

import numpy as np
import polars as pl
import psutil
from kafka import KafkaConsumer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from bench.workload import Workload
from streamproc.stages.stage import Topic
from tools.broker import free_port
from tools.compare import differences, read_lines
from tools.deployment import Deployment

LIVE_RATE, LIVE_EVENTS = 5000, 100_000


def measure(workload: Workload, broker: str, workers: int = 1) -> None:
    """Like the peers, the workers find a backlog. Their time counts from when the model is loaded."""
    name, results = "worker" if workers == 1 else f"workers{workers}", workload.results
    live = workload.stream.tail(min(LIVE_EVENTS, len(workload.stream) // 10))
    bulk = workload.stream.filter(pl.col("time") < live["time"][0])
    with Deployment(broker, workload.folder / name, model=workload.model) as deployment:
        if len(workload.follows):
            loader = deployment.start_worker()
            feed(deployment, workload, "follows", workload.follows)
            loader.terminate()
            loader.wait(120)
        _publish(deployment, workload, "large", bulk)
        ports, launched = [free_port() for _ in range(workers)], time.monotonic()
        processes = [deployment.start_worker(metrics_port=port) for port in ports]
        deployment.wait(lambda: all("Starting" in deployment.log(each) for each in processes), every_s=0.02)
        before_s, began = cpu_s(processes), time.monotonic()
        _await_end(deployment, bulk)
        spent_s = cpu_s(processes) - before_s
        figures = {
            "start_s": began - launched,
            "per_cpu_s": len(bulk) / spent_s.sum(),
            "per_wall_s": len(bulk) / (time.monotonic() - began),
            "task_starts": sum(deployment.log(each).count("Restored") for each in processes),
            "peak_memory_mb": max(map(_peak_memory_mb, processes)),
            "memory_mb": max(map(memory_mb, processes)),
        }
        figures |= {f"{rank}_cpu_s": each for rank, each in enumerate(sorted(spent_s, reverse=True), 1)}
        figures |= {f"{stage}_us": each / len(bulk) * 1e6 for stage, each in _stage_seconds(ports).items()}
        results |= {f"{name}_{figure}": value for figure, value in figures.items()}
        _check(deployment, workload, _reached_s(deployment, bulk) - 1)
        if workers == 1:
            before_s = cpu_s(processes)
            results |= _latency(deployment, workload, live)
            results["live_per_cpu_s"] = len(live) / (cpu_s(processes) - before_s).sum()
            results["recovery_s"] = recovery_s(deployment, processes[0])


def feed(deployment: Deployment, workload: Workload, name: str, events: pl.DataFrame) -> None:
    _publish(deployment, workload, name, events)
    _await_end(deployment, events)


def _publish(deployment: Deployment, workload: Workload, name: str, events: pl.DataFrame) -> None:
    path = workload.write(name, events)
    workload.time(f"publish_{name}", "publish", path, "--keep-open", deployment=deployment)


def _await_end(deployment: Deployment, events: pl.DataFrame) -> None:
    """Until the predictor is within the grace of the last event."""
    deployment.wait(lambda: deployment.clock() >= _reached_s(deployment, events), 1800, 0.25)


def _reached_s(deployment: Deployment, events: pl.DataFrame) -> float:
    return events["time"][-1] - (deployment.settings.grace + 1) / 1000


def _check(deployment: Deployment, workload: Workload, until_s: float) -> None:
    sides = deployment.read(Topic.FORECASTS), read_lines(workload.replayed / "forecasts.jsonl")
    if faults := differences(*([each for each in side if each["time"] <= until_s] for side in sides)):
        raise AssertionError(f"{len(faults)} forecasts differ from replay's: {faults[0]}")


def _latency(deployment: Deployment, workload: Workload, events: pl.DataFrame) -> dict[str, float]:
    """From Kafka's receipt of word that a window and its grace are over, to a subscriber's of its alert."""
    first_s, last_s = events["time"][0], events["time"][-1]
    speed = (last_s - first_s) / (len(events) / LIVE_RATE)
    command = "publish", workload.write("live", events), "--speed", speed, "--keep-open"
    signals, alerts = [], []
    with ThreadPoolExecutor() as pool, closing(_consumer(deployment, Topic.ALERTS)) as consumer:
        consumer.seek_to_end()
        with closing(_consumer(deployment, Topic.EVENTS)) as inputs:
            (partition,) = inputs.assignment()
            inputs.seek(partition, inputs.end_offsets([partition])[partition])
            publishing = pool.submit(deployment.run, *command)
            while (batches := consumer.poll(1000)) or not publishing.done():
                alerts += [(time.time(), json.loads(r.value)) for batch in batches.values() for r in batch]
            publishing.result()
            while records := inputs.poll(1000).get(partition):
                signals += [(json.loads(r.value)["time_ms"], r.timestamp) for r in records if r.headers]
    grace_ms, delays_ms = deployment.settings.grace, []
    for seen_s, alert in alerts:
        closing_signal = bisect_right(signals, (alert["time"] * 1000 + grace_ms, float("inf")))
        if 0 < closing_signal < len(signals):
            delays_ms.append(seen_s * 1000 - signals[closing_signal][1])
    return {f"alert_delay_p{rank}_ms": np.percentile(delays_ms, rank) for rank in (50, 99)}


def recovery_s(deployment: Deployment, worker: Popen[bytes]) -> float:
    """A start with no local state, until every task has restored its own from the changelogs."""
    tasks = deployment.log(worker).count("Restored")
    worker.terminate()
    worker.wait(120)
    shutil.rmtree(deployment.settings.data_dir)
    began, worker = time.monotonic(), deployment.start_worker()
    deployment.wait(lambda: deployment.log(worker).count("Restored") >= tasks, 900)
    return time.monotonic() - began


def _consumer(deployment: Deployment, topic: Topic) -> KafkaConsumer:
    consumer = KafkaConsumer(bootstrap_servers=deployment.settings.broker, isolation_level="read_committed")
    consumer.assign([TopicPartition(deployment.topic(topic), 0)])
    return consumer


def cpu_s(workers: list[Popen[bytes]]) -> np.ndarray:
    return np.array([sum(psutil.Process(worker.pid).cpu_times()[:2]) for worker in workers])


def memory_mb(worker: Popen[bytes]) -> float:
    return psutil.Process(worker.pid).memory_info().rss / 2**20


def _peak_memory_mb(worker: Popen[bytes]) -> float:
    return int(Path(f"/proc/{worker.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def _stage_seconds(ports: list[int]) -> dict[str, float]:
    seconds: dict[str, float] = {}
    for port in ports:
        with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
            for family in text_string_to_metric_families(page.read().decode()):
                for name, labels, value, *_ in family.samples:
                    if name == "streamproc_batch_cpu_seconds_sum":
                        seconds[labels["stage"]] = seconds.get(labels["stage"], 0) + value
    return seconds
