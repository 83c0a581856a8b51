"""Creates the topics of `topics.yaml`, and checks those that exist."""

import time
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from kafka.admin import ConfigResource, KafkaAdminClient
from kafka.errors import InvalidPartitionsError, NoError, TopicAlreadyExistsError, for_code

from streamproc.errors import Mistake
from streamproc.kafka.cluster import Unreachable, admin
from streamproc.settings import Settings
from streamproc.stages.stage import Topic

CHANGELOGS = {
    Topic.EVENTS: "intake-changelog",
    Topic.ROUTED: "cascades-changelog",
    Topic.JOBS: "predictor-changelog",
}
"""Of the stage that reads each topic."""
INTERNAL = {Topic.ROUTED, Topic.JOBS, *CHANGELOGS.values()}
UNLIMITED = {"retention.ms": "-1", "retention.bytes": "-1"}
SMALL_SEGMENTS = {"segment.ms": "1800000", "segment.bytes": str(2**27)}  # Kafka frees only whole ones
REPLICAS = 3
READY_TIMEOUT_S = 30


class Wanted(msgspec.Struct, forbid_unknown_fields=True):
    partitions: Annotated[int, msgspec.Meta(ge=1)]
    config: dict[str, str | int | float] = {}


class Found(NamedTuple):
    name: str  # with the prefix
    id: str
    partitions: int


Layout = dict[str, Found]
"""By the name without the prefix."""


def ensure_topics(settings: Settings) -> Layout:
    wanted = _read(settings.topics)
    with admin(settings) as client:
        layout = _ensure(client, settings.prefix, wanted)
        changelogs = {name: Wanted(layout[source].partitions) for source, name in CHANGELOGS.items()}
        layout |= _ensure(client, settings.prefix, changelogs)
        for name, changelog in changelogs.items():
            if layout[name].partitions < changelog.partitions:
                grown = client.create_partitions(
                    {layout[name].name: changelog.partitions}, raise_errors=False
                )
                for result in grown.results:
                    _check(result.name, result.error_code, result.error_message, InvalidPartitionsError)
                layout[name] = layout[name]._replace(partitions=changelog.partitions)
        _check_configs(client, layout)
    return layout


def _read(path: Path) -> dict[str, Wanted]:
    try:
        wanted = msgspec.yaml.decode(path.read_bytes(), type=dict[str, Wanted])
    except msgspec.DecodeError as error:
        raise Mistake(f"{path}: {' '.join(str(error).split())}") from None
    if missing := [topic for topic in Topic if topic not in wanted]:
        raise Mistake(f"{path} lacks the topic {missing[0]}")
    return wanted


def _ensure(client: KafkaAdminClient, prefix: str, wanted: dict[str, Wanted]) -> Layout:
    replicas = min(REPLICAS, len(client.describe_cluster()["brokers"]))
    safe = {"cleanup.policy": "delete", "min.insync.replicas": max(replicas - 1, 1)}
    existing = set(client.list_topics())
    missing = {
        prefix + name: {
            "num_partitions": topic.partitions,
            "replication_factor": replicas,
            "configs": {key: str(value) for key, value in (safe | _config(name, topic)).items()},
        }
        for name, topic in wanted.items()
        if prefix + name not in existing
    }
    for result in client.create_topics(missing, raise_errors=False)["topics"] if missing else ():
        _check(result["name"], result["error_code"], result["error_message"], TopicAlreadyExistsError)
    deadline = time.monotonic() + READY_TIMEOUT_S
    while time.monotonic() < deadline:
        topics = client.describe_topics([prefix + name for name in wanted])
        found = {t["name"]: Found(t["name"], t.get("topic_id") or "", len(t["partitions"])) for t in topics}
        if all(topic.partitions for topic in found.values()):
            return {name: found[prefix + name] for name in wanted}
        time.sleep(0.1)
    raise Unreachable(f"Kafka has not made the topics {', '.join(missing)} ready")


def _check(topic: str, code: int, message: str | None, lost_race: type[Exception]) -> None:
    if for_code(code) not in (NoError, lost_race):
        raise Mistake(f"Kafka refuses to set up the topic {topic}: {message or for_code(code).__name__}")


def _config(name: str, topic: Wanted) -> dict[str, str | int | float]:
    return {**SMALL_SEGMENTS, **topic.config, **UNLIMITED} if name in INTERNAL else topic.config


def _check_configs(client: KafkaAdminClient, layout: Layout) -> None:
    """Refuse compaction, which loses records. Lift retention from our own topics, as when auto-created."""
    resources = [
        ConfigResource("topic", topic.name, ["cleanup.policy", *UNLIMITED]) for topic in layout.values()
    ]
    configs = client.describe_configs(resources, config_filter="all")["topic"]
    for name, topic in layout.items():
        config = {key: entry["value"] for key, entry in configs[topic.name].items()}
        if "compact" in (policy := config.get("cleanup.policy", "")):
            raise Mistake(
                f"the topic {topic.name} has cleanup.policy={policy}, which loses records: set it to delete"
            )
        if name in INTERNAL and not UNLIMITED.items() <= config.items():
            result = client.alter_configs([ConfigResource("topic", topic.name, UNLIMITED)])["topic"][
                topic.name
            ]
            if result != "OK":
                raise Mistake(
                    f"the topic {topic.name} needs retention.ms=-1 and retention.bytes=-1: {result}"
                )
