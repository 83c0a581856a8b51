"""Reads the service's output as a subscriber should: committed records only."""

from collections.abc import Iterator
from contextlib import closing

import msgspec
from kafka import KafkaConsumer, TopicPartition

from streamproc.kafka.cluster import connection
from streamproc.kafka.topics import ensure_topics
from streamproc.messages.results import Alert
from streamproc.settings import Settings
from streamproc.stages.stage import Topic


def follow_alerts(settings: Settings, from_now: bool = False) -> Iterator[Alert]:
    topic = ensure_topics(settings)[Topic.ALERTS]
    start = "latest" if from_now else "earliest"
    with closing(
        KafkaConsumer(**connection(settings), isolation_level="read_committed", auto_offset_reset=start)
    ) as consumer:
        consumer.assign([TopicPartition(topic.name, partition) for partition in range(topic.partitions)])
        for record in consumer:
            yield msgspec.json.decode(record.value, type=Alert)
