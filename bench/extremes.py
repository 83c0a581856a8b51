"""A worker on streams at the edge of real use: huge cascades and users, a long soak, and a large state."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import polars as pl
from kafka import KafkaConsumer, TopicPartition

from bench.worker import cpu_s, feed, memory_mb, recovery_s
from bench.workload import Workload
from streamproc.kafka.topics import CHANGELOGS
from tools.deployment import Deployment

START_S, HOUR_S = 1_600_000_000, 3600
SIZES = 250_000, 1_000_000
SOAK_POSTS, SOAK_REPOSTS = 5000, 10  # in each horizon, and for each post


def rows(kind: str, times_s: np.ndarray, **ids: np.ndarray | str) -> pl.DataFrame:
    """Numbers become ids, and a text is the same in every row."""
    columns = {
        name: pl.lit(id) if isinstance(id, str) else pl.Series(id).cast(str) for name, id in ids.items()
    }
    return pl.DataFrame({"time": START_S + times_s.round(3)}).with_columns(type=pl.lit(kind), **columns)


def joined(*parts: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(parts, how="diagonal").sort("time", maintain_order=True)


def outliers(size: int) -> dict[str, pl.DataFrame]:
    """Each takes four hours, and is followed by a post a day later, which brings on its horizons."""
    many, times_s = np.arange(size), np.linspace(1, 4 * HOUR_S, size)
    post = rows(
        "post", np.array([2.0, 5 * HOUR_S, 30 * HOUR_S]), cascade_id=np.arange(3), user_id="star", text="news"
    )
    fans = rows("repost", 5 * HOUR_S + np.arange(1.0, 10), cascade_id="1", user_id=np.arange(9))
    return {
        "huge_cascade": joined(post, rows("repost", times_s + 2, cascade_id="0", user_id=many)),
        "huge_audience": joined(post, fans, rows("follow", times_s, user_id=many, target_user_id="star")),
        "bot": joined(
            post,
            rows("post", times_s, cascade_id=many + 3, user_id=many % 10_000),
            rows("repost", times_s, cascade_id=many + 3, user_id="bot"),
        ),
    }


def measure_outliers(workload: Workload, broker: str) -> None:
    """The CPU time for each size, and the longest that the clock stood still for all cascades."""
    for size in SIZES:
        for name, events in outliers(size).items():
            with Deployment(broker, workload.folder / f"{name}{size}", model=workload.model) as deployment:
                worker = deployment.start_worker()
                deployment.wait(lambda: "Restored" in deployment.log(worker))  # noqa: B023
                before_s, moves = cpu_s([worker]).sum(), {}
                with ThreadPoolExecutor() as pool:
                    feeding = pool.submit(feed, deployment, workload, name, events)
                    while not feeding.done():
                        moves.setdefault(deployment.clock(), time.monotonic())
                        time.sleep(0.25)
                    feeding.result()
                moved = [at for clock, at in moves.items() if clock > START_S] + [time.monotonic()]
                workload.results[f"{name}_{size}_cpu_s"] = cpu_s([worker]).sum() - before_s
                workload.results[f"{name}_{size}_pause_s"] = np.diff(moved).max(initial=0)


def measure_soak(workload: Workload, broker: str) -> None:
    """Ten horizons of an hour, in which every user is new and expires after two."""
    settings = {"windows": "10m", "horizon": "1h", "user_ttl": "2h"}
    with Deployment(broker, workload.folder / "soak", **settings) as deployment:
        worker = deployment.start_worker()
        for hour in range(10):
            posts = hour * SOAK_POSTS + np.arange(SOAK_POSTS)
            times_s = hour * HOUR_S + np.linspace(120, HOUR_S - 1, SOAK_POSTS)
            users = hour * SOAK_POSTS * SOAK_REPOSTS + np.arange(SOAK_POSTS * SOAK_REPOSTS)
            events = joined(
                rows("post", times_s, cascade_id=posts, user_id=-1 - posts, text="the news of the hour"),
                rows(
                    "repost",
                    times_s.repeat(SOAK_REPOSTS),
                    cascade_id=posts.repeat(SOAK_REPOSTS),
                    user_id=users,
                ),
            )
            feed(deployment, workload, "soak", events)
            files = list(deployment.settings.data_dir.rglob("*.sst"))
            workload.results |= {
                f"soak_{hour + 1}_memory_mb": memory_mb(worker),
                f"soak_{hour + 1}_rocksdb_mb": sum(path.stat().st_size for path in files) / 2**20,
                f"soak_{hour + 1}_changelog_mb": _changelog_mb(deployment),
            }


def measure_restores(workload: Workload, broker: str) -> None:
    """A million users repost once a day. Each day, a worker with no local state restores all."""
    users, posts = np.arange(SIZES[-1]), np.arange(1000)
    with Deployment(broker, workload.folder / "restore", windows="10m", horizon="12h") as deployment:
        worker = deployment.start_worker()
        for day in range(4):
            began_s, first = day * 24 * HOUR_S, day * len(posts)
            events = joined(
                rows(
                    "post", began_s + posts * 1.0, cascade_id=first + posts, user_id=-1 - posts, text="news"
                ),
                rows(
                    "repost",
                    began_s + 1000 + users / 100,
                    cascade_id=first + users % len(posts),
                    user_id=users,
                ),
                rows("post", np.array([began_s + 20.0 * HOUR_S]), cascade_id=f"end{day}", user_id="clock"),
            )
            feed(deployment, workload, "restore", events)
            workload.results[f"restore_{day + 1}_changelog_mb"] = _changelog_mb(deployment)
            workload.results[f"restore_{day + 1}_s"] = recovery_s(deployment, worker)
            worker = deployment.workers[-1]
        workload.results["restore_memory_mb"] = memory_mb(worker)


def _changelog_mb(deployment: Deployment) -> float:
    """What a restore has to read, before compression."""
    with closing(
        KafkaConsumer(bootstrap_servers=deployment.settings.broker, auto_offset_reset="earliest")
    ) as consumer:
        topics = map(deployment.topic, CHANGELOGS.values())
        partitions = [
            TopicPartition(topic, p) for topic in topics for p in consumer.partitions_for_topic(topic)
        ]
        consumer.assign(partitions)
        ends, size = consumer.end_offsets(partitions), 0
        while any(consumer.position(partition) < end for partition, end in ends.items()):
            size += sum(len(record.value) for batch in consumer.poll(100).values() for record in batch)
        return size / 2**20
