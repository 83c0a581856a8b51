"""Sends a dump to the input topic, and tells the workers where it stands."""

import asyncio
import time
from bisect import bisect_right
from collections.abc import AsyncIterator, Awaitable, Iterable
from itertools import repeat
from operator import attrgetter
from typing import Literal

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from streamproc.errors import Mistake
from streamproc.formats.dump import Dump
from streamproc.kafka.cluster import stop
from streamproc.kafka.producing import new_producer, send_all
from streamproc.kafka.topics import Layout
from streamproc.messages.events import Event
from streamproc.messages.signals import HEADER, HOLD_MS, Signal
from streamproc.messages.wire import serialize
from streamproc.models.interface import Progress
from streamproc.settings import Settings
from streamproc.stages.stage import Topic

PACE_S = 0.1
Mode = Literal["close", "keep-open", "warm"]


async def publish(
    dump: Dump, settings: Settings, layout: Layout, speed: float | None, mode: Mode, progress: Progress
) -> None:
    producer, (topic, _, partitions), sent = new_producer(settings), layout[Topic.EVENTS], 0

    async def tell(signal: Signal) -> None:
        value = msgspec.json.encode(signal)
        await _acked(
            producer.send_and_wait(topic, value, None, p, headers=[HEADER]) for p in range(partitions)
        )

    try:
        await producer.start()
        letters = map(msgspec.json.encode, dump.rejected)
        await _acked([_send(producer, layout[Topic.DEAD_LETTERS].name, 0, letters)])
        await tell(Signal("hold", dump.start, warm_until_ms=dump.end if mode == "warm" else None))
        async for events, reached in _paced(dump, speed):
            shares = enumerate(events[(p - sent) % partitions :: partitions] for p in range(partitions))
            await _acked(_send(producer, topic, p, map(serialize, share)) for p, share in shares)
            await tell(Signal("hold", reached))
            sent += len(events)
            progress(sent / len(dump))
        await tell(Signal("end" if mode == "close" else "release", dump.end))
    except (KafkaError, TimeoutError) as error:
        raise Mistake(
            f"Kafka took {sent:,} events, then failed: {error!r}. Publishing again is safe"
        ) from None
    finally:
        await stop(producer)


async def _paced(dump: Dump, speed: float | None) -> AsyncIterator[tuple[list[Event], int]]:
    """The events in runs, each with the time that the dump has then reached."""
    began = time.monotonic()
    for events in dump.batches():
        while speed and (now := dump.start + (time.monotonic() - began) * speed * 1000) < events[-1].time:
            due = bisect_right(events, now, key=attrgetter("time"))
            yield events[:due], int(now)
            events = events[due:]
            await asyncio.sleep(PACE_S)
        yield events, events[-1].time


async def _send(producer: AIOKafkaProducer, topic: str, partition: int, values: Iterable[bytes]) -> None:
    await send_all(producer, topic, partition, zip(repeat(None), values))


async def _acked(sends: Iterable[Awaitable[object]]) -> None:
    """An idempotent send retries for ever, so each wait has a deadline."""
    await asyncio.wait_for(asyncio.gather(*sends), HOLD_MS / 1000 / 2)
