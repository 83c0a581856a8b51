"""Sends many messages at once, since aiokafka's cost is per call."""

import asyncio
import time
from collections.abc import Iterable

from aiokafka import AIOKafkaProducer

from streamproc.kafka.cluster import connection
from streamproc.settings import Settings

BATCH_BYTES = 512 * 1024


def new_producer(settings: Settings, **options: object) -> AIOKafkaProducer:
    """With snappy, since aiokafka runs lz4 at a level that would take half of a worker's time."""
    options |= {"enable_idempotence": True, "compression_type": "snappy", "max_batch_size": BATCH_BYTES}
    return AIOKafkaProducer(**connection(settings), **options)


async def send_all(
    producer: AIOKafkaProducer, topic: str, partition: int, messages: Iterable[tuple[bytes | None, bytes]]
) -> None:
    """Send keys and values in order, and wait until Kafka has them all."""
    batch, acks, now_ms = producer.create_batch(), [], int(time.time() * 1000)
    for key, value in messages:
        while batch.append(key=key, value=value, timestamp=now_ms) is None:
            acks.append(await producer.send_batch(batch, topic, partition=partition))
            batch = producer.create_batch()
    if batch.record_count():
        acks.append(await producer.send_batch(batch, topic, partition=partition))
    await asyncio.gather(*acks)
