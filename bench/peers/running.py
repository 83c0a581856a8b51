"""Runs a peer on a backlog of events, and checks its sums."""

import json
import os
import subprocess
import uuid
from contextlib import closing
from pathlib import Path

import polars as pl
from kafka import KafkaProducer

from streamproc.kafka.cluster import admin
from streamproc.settings import Settings
from streamproc.state.network import HISTORY_LENGTH
from tools.deployment import BIN

COMMANDS = {
    "quix": [BIN.parent / "peers" / "bin" / "python", "-m", "bench.peers.quix"],  # its pins clash with ours
    "faust": [BIN / "faust", "-A", "bench.peers.plain_faust", "worker", "--without-web"],
}


def measure(peer: str, broker: str, events: pl.DataFrame, folder: Path) -> dict[str, float]:
    topic = f"{peer}-{uuid.uuid4().hex[:8]}"
    with admin(Settings.read(broker=broker)) as client:
        client.create_topics({topic: {"num_partitions": 1}}, wait_for_metadata=True)
    with closing(KafkaProducer(bootstrap_servers=broker, linger_ms=100, batch_size=2**19)) as producer:
        for event in events.iter_rows(named=True):
            message = {name: value for name, value in event.items() if value is not None}
            producer.send(topic, json.dumps(message).encode(), event["cascade_id"].encode())
        producer.flush()
    (folder := folder / topic).mkdir()
    given = {
        "PEER_BROKER": broker,
        "PEER_TOPIC": topic,
        "PEER_FOLDER": str(folder),
        "PEER_EVENTS": str(len(events)),
    }
    subprocess.run(COMMANDS[peer], env=os.environ | given, check=True, timeout=900, stdout=subprocess.DEVNULL)
    tally = json.loads((folder / "tally.json").read_text())
    if {name: tally[name] for name in ("sizes", "history_lengths")} != (expected := _sums(events)):
        raise AssertionError(f"{peer} computed {tally}, not {expected}")
    return {
        f"{peer}_per_cpu_s": len(events) / tally["cpu_s"],
        f"{peer}_per_wall_s": len(events) / tally["wall_s"],
    }


def _sums(events: pl.DataFrame) -> dict[str, int]:
    new = (pl.col("type") == "repost") & pl.struct("type", "cascade_id", "user_id").is_first_distinct()
    return (
        events.with_columns(new=new)
        .select(
            sizes=pl.col("new").cum_sum().over("cascade_id").cast(pl.Int64).sum(),
            history_lengths=pl.col("user_id")
            .cum_count()
            .over("user_id")
            .clip(0, HISTORY_LENGTH)
            .cast(pl.Int64)
            .sum(),
        )
        .row(0, named=True)
    )
