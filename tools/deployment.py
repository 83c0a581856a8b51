"""Runs the product as a user does, in processes of its own, and reads what it wrote."""

import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Self

from kafka import KafkaConsumer, TopicPartition

from streamproc.kafka.cluster import Unreachable, connection, watermarks
from streamproc.kafka.topics import ensure_topics
from streamproc.settings import Settings
from streamproc.stages.stage import Topic

BIN = Path(sys.executable).parent
FAULTS = "faults"
Message = dict[str, Any]


class Deployment:
    """One prefix on a broker. `variables` are `STREAMPROC_*` settings, in lower case."""

    def __init__(self, broker: str, folder: Path, **variables: object) -> None:
        self.folder, self.bin = folder, BIN
        self.variables = {
            "broker": broker,
            "prefix": f"{uuid.uuid4().hex[:8]}-",
            "data_dir": folder / "state",
        } | variables
        self.workers: list[subprocess.Popen[bytes]] = []
        folder.mkdir(parents=True, exist_ok=True)

    @property
    def settings(self) -> Settings:
        return Settings.read(**{name: str(value) for name, value in self.variables.items()})

    def topic(self, name: str) -> str:
        return self.settings.prefix + name

    def environment(self, **variables: object) -> dict[str, str]:
        clean = {name: value for name, value in os.environ.items() if not name.startswith("STREAMPROC_")}
        return clean | {
            f"STREAMPROC_{name.upper()}": str(value) for name, value in (self.variables | variables).items()
        }

    def run(self, *arguments: object, check: bool = True) -> subprocess.CompletedProcess[str]:
        command = [self.bin / "streamproc", *map(str, arguments)]
        done = subprocess.run(command, env=self.environment(), capture_output=True, text=True, timeout=900)
        if check and done.returncode:
            raise RuntimeError(f"streamproc {arguments[0]} failed: {done.stderr}")
        return done

    def start_worker(self, app: str = "streamproc", **variables: object) -> subprocess.Popen[bytes]:
        """`app` may be a module in the deployment's folder."""
        with self._log_path(len(self.workers)).open("wb") as log:
            command = [self.bin / "faust", "-A", app, "worker"]
            worker = subprocess.Popen(
                command, env=self.environment(**variables), cwd=self.folder, stdout=log, stderr=log
            )
        self.workers.append(worker)
        return worker

    def log(self, worker: subprocess.Popen[bytes]) -> str:
        return self._log_path(self.workers.index(worker)).read_text()

    def arm(self, fault: str) -> Callable[[], bool]:
        """Set off a fault of `tools.faults`. Returns a check of whether it has happened."""
        armed, fired = (self.folder / FAULTS / name for name in (fault, f"{fault}.fired"))
        armed.parent.mkdir(exist_ok=True)
        fired.unlink(missing_ok=True)
        armed.touch()
        return fired.exists

    def clock(self, topic: Topic = Topic.JOBS) -> float:
        """The event time, in seconds, that the stage reading a topic has passed on all partitions."""
        with suppress(Unreachable):
            marks = watermarks(self.settings, topic)
            if len(marks) == self._partitions(topic):
                return min(marks.values()) / 1000
        return float("-inf")

    def wait(self, condition: Callable[[], object], timeout_s: float = 120, every_s: float = 0.2) -> None:
        deadline = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline or (
                self.workers and all(w.poll() is not None for w in self.workers)
            ):
                logs = "\n".join(self.log(worker)[-3000:] for worker in self.workers[-4:])
                raise TimeoutError(f"the deployment never got there:\n{logs}")
            time.sleep(every_s)

    def wait_past(self, time_s: float, timeout_s: float = 120) -> None:
        self.wait(lambda: self.clock() > time_s, timeout_s)

    def read(self, topic: str, isolation: str = "read_committed") -> list[Message]:
        """The committed messages so far, read with a client that shares no code with the worker's."""
        options = {"isolation_level": isolation, "auto_offset_reset": "earliest"}
        with closing(KafkaConsumer(**connection(self.settings), **options)) as consumer:
            partitions = [TopicPartition(self.topic(topic), p) for p in range(self._partitions(topic))]
            consumer.assign(partitions)
            ends, messages = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                batches = consumer.poll(100, max_records=10_000).values()
                messages += [json.loads(record.value) for batch in batches for record in batch]
            return messages

    def _partitions(self, topic: str) -> int:
        if not hasattr(self, "_layout"):
            self._layout = ensure_topics(self.settings)
        return self._layout[topic].partitions

    def _log_path(self, number: int) -> Path:
        return self.folder / f"worker-{number}.log"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.kill()
            worker.wait()
