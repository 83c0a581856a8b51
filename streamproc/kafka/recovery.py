"""Finds where a task must go on, and refuses by name a cluster that no longer fits its state."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog
from aiokafka import AIOKafkaConsumer

from streamproc.errors import Mistake
from streamproc.kafka import cluster
from streamproc.kafka.changelog import Changelog, Head
from streamproc.kafka.seat import Seat
from streamproc.stages.stage import Topic

BETWEEN_STAGES = Topic.ROUTED, Topic.JOBS
START_AFRESH = "To start afresh, set a new STREAMPROC_PREFIX"
log = structlog.get_logger()


class StartOver(Exception):
    """The task must be given up, and its partition assigned again."""


async def restore(seat: Seat, changelog: Changelog) -> Head:
    source = seat.layout[seat.step.reads]
    partitions = tuple(map(seat.partitions, BETWEEN_STAGES))
    async with _reader(seat) as reader:
        head = await changelog.restore(reader)
    if head is None:
        if seat.partition in await asyncio.to_thread(cluster.watermarks, seat.settings, seat.step.reads):
            raise Mistake(f"{seat.changelog.name} has lost the state of {seat.name}. {START_AFRESH}")
        return Head(source.id, await _first_offset(seat), partitions)
    if head.source_id != source.id:
        raise Mistake(f"{source.name} was deleted and made again. {START_AFRESH}")
    for topic, before, now in zip(BETWEEN_STAGES, head.partitions, partitions, strict=True):
        if before != now:
            raise Mistake(f"{seat.layout[topic].name} went from {before} partitions to {now}. {START_AFRESH}")
    return head


async def skip_lost_input(seat: Seat, offset: int) -> int:
    """The broker has no such offset. Returns the one to go on from, if the user allows that."""
    first = await _first_offset(seat)
    if first <= offset or seat.step.before:  # perhaps a new owner has moved on, and trimmed the topic
        raise StartOver(f"{seat} has no offset {offset}")
    lost = f"{seat}: offsets {offset} to {first - 1} were deleted before they were read"
    if not seat.settings.skip_lost_input:
        raise Mistake(f"{lost}. Set STREAMPROC_SKIP_LOST_INPUT=1 to go on without them")
    log.error(lost)
    return first


async def _first_offset(seat: Seat) -> int:
    async with _reader(seat) as reader:
        return int((await reader.beginning_offsets([seat.source]))[seat.source])


@asynccontextmanager
async def _reader(seat: Seat) -> AsyncIterator[AIOKafkaConsumer]:
    reader = AIOKafkaConsumer(
        **cluster.connection(seat.settings),
        isolation_level="read_committed",
        auto_offset_reset="none",
        max_partition_fetch_bytes=8 * 2**20,
        fetch_max_wait_ms=20,
    )
    try:
        await reader.start()
        yield reader
    finally:
        await cluster.stop(reader)
