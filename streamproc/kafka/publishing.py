"""Sends a dump to the input topic, and tells the workers where it stands."""

import asyncio
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Awaitable, Iterable
from operator import attrgetter
from typing import Literal

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from streamproc.errors import Mistake
from streamproc.formats.dump import Dump
from streamproc.kafka.cluster import connection
from streamproc.kafka.topics import Found, Layout
from streamproc.messages.events import Event
from streamproc.messages.signals import HEADER, HOLD_MS, Signal
from streamproc.messages.wire import serialize
from streamproc.models.interface import Progress
from streamproc.settings import Settings
from streamproc.stages.stage import Topic

BATCH_BYTES = 512 * 1024
PACE_S = 0.1


def new_producer(settings: Settings, **options: object) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        **connection(settings),
        enable_idempotence=True,
        compression_type="lz4",
        max_batch_size=BATCH_BYTES,
        **options,
    )


async def publish(
    dump: Dump, settings: Settings, layout: Layout, speed: float | None, keep_open: bool, progress: Progress
) -> None:
    topic, sent = layout[Topic.EVENTS], 0
    producer = new_producer(settings)
    try:
        await producer.start()
        letters = [msgspec.json.encode(letter) for letter in dump.rejected]
        await _acked(_send(producer, layout[Topic.DEAD_LETTERS].name, 0, letters))
        await _signal(producer, topic, "hold", dump.start)
        async for events, reached in _paced(dump, speed):
            shares = (
                map(serialize, events[(p - sent) % topic.partitions :: topic.partitions])
                for p in range(topic.partitions)
            )
            await _acked(
                *(_send(producer, topic.name, partition, share) for partition, share in enumerate(shares))
            )
            await _signal(producer, topic, "hold", reached)
            sent += len(events)
            progress(sent / len(dump))
        await _signal(producer, topic, "release" if keep_open else "end", dump.end)
    except (KafkaError, TimeoutError) as error:
        raise Mistake(
            f"Kafka stopped taking events after {sent:,}: {error!r}. It is safe to publish again"
        ) from None
    finally:
        await stop(producer)


async def stop(producer: AIOKafkaProducer) -> None:
    """Close a producer without waiting for a broker that may be gone."""
    await asyncio.wait([stopping := asyncio.create_task(producer.stop())], timeout=1)
    if stopping.cancel() or stopping.exception():
        await producer.client.close()


async def _paced(dump: Dump, speed: float | None) -> AsyncIterator[tuple[list[Event], int]]:
    """The events in runs, each with the time that the dump has then reached."""
    began = time.monotonic()
    for events in dump.batches():
        while (
            speed and (now := int(dump.start + (time.monotonic() - began) * speed * 1000)) < events[-1].time
        ):
            due = bisect_right(events, now, key=attrgetter("time"))
            yield events[:due], now
            events = events[due:]
            await asyncio.sleep(PACE_S)
        yield events, events[-1].time


async def _send(producer: AIOKafkaProducer, topic: str, partition: int, values: Iterable[bytes]) -> None:
    batch, acks = producer.create_batch(), []
    for value in values:
        while batch.append(key=None, value=value, timestamp=None) is None:
            acks.append(await producer.send_batch(batch, topic, partition=partition))
            batch = producer.create_batch()
    if batch.record_count():
        acks.append(await producer.send_batch(batch, topic, partition=partition))
    await asyncio.gather(*acks)


async def _signal(
    producer: AIOKafkaProducer, topic: Found, word: Literal["hold", "release", "end"], time_ms: int
) -> None:
    value = msgspec.json.encode(Signal(word, time_ms))
    await _acked(
        *(
            producer.send_and_wait(topic.name, value, partition=p, headers=[HEADER])
            for p in range(topic.partitions)
        )
    )


async def _acked(*sends: Awaitable[object]) -> None:
    """An idempotent send retries for ever, so each wait has a deadline."""
    await asyncio.wait_for(asyncio.gather(*sends), HOLD_MS / 1000 / 2)
