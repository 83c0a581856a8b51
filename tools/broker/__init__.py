"""A one-node Apache Kafka on loopback, for trying things out, tests and benchmarks."""

import fcntl
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Self

HERE = Path(__file__).parent
JARS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamproc" / "kafka-4.2.1"
CLUSTER_ID = "c3RyZWFtcHJvYy1sb2NhbA"
START_TIMEOUT_S = 120


def missing_tools() -> list[str]:
    needed = ["java"] if JARS.is_dir() else ["java", "mvn"]
    return [tool for tool in needed if not shutil.which(tool)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def fetch_jars() -> None:
    JARS.parent.mkdir(parents=True, exist_ok=True)
    with JARS.with_name("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not JARS.is_dir():
            partial = JARS.with_name(f"{JARS.name}.partial")
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
            subprocess.run(["mvn", "--quiet", "--batch-mode", "--file", HERE / "pom.xml", *goal], check=True)
            partial.rename(JARS)


class Broker:
    def __init__(
        self,
        folder: Path,
        port: int = 0,
        log: IO[bytes] | None = None,
        listeners: Sequence[str] = (),
        overrides: dict[str, str] | None = None,
    ) -> None:
        self.port, controller = port or free_port(), f"127.0.0.1:{free_port()}"
        self.address = f"127.0.0.1:{self.port}"
        self._log, self._properties = log, folder / "server.properties"
        properties = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join([f"PLAINTEXT://{self.address}", f"CONTROLLER://{controller}", *listeners]),
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
            "log.dirs": (folder / "logs").absolute().as_posix(),
            "offsets.topic.num.partitions": "1",
            "offsets.topic.replication.factor": "1",
            "transaction.state.log.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "group.initial.rebalance.delay.ms": "0",
        } | (overrides or {})
        folder.mkdir(parents=True, exist_ok=True)
        self._properties.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))

    def start(self) -> None:
        fetch_jars()
        logging = f"-Dlog4j2.configurationFile={HERE / 'log4j2.properties'}"
        java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", logging, "-cp", f"{JARS}/*"]
        storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={CLUSTER_ID}"]
        if not self._properties.with_name("logs").is_dir():
            subprocess.run([*java, *storage, "-c", self._properties], check=True, stdout=subprocess.DEVNULL)
        self.process = subprocess.Popen(
            [*java, "kafka.Kafka", self._properties], stdout=self._log, stderr=self._log
        )
        deadline = time.monotonic() + START_TIMEOUT_S
        while not is_listening(self.port):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"Kafka did not start on {self.address}")
            time.sleep(0.1)

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
