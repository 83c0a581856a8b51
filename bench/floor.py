"""What any Python consumer pays for an event: fetching it, and parsing its JSON."""

import asyncio
import time

import msgspec
from aiokafka import AIOKafkaConsumer

from bench.workload import Workload
from streamproc.messages.wire import Message
from streamproc.stages.stage import Topic
from tools.deployment import Deployment

EVENTS = 300_000


def measure(workload: Workload, broker: str) -> None:
    deployment, events = Deployment(broker, workload.folder / "floor"), workload.stream.head(EVENTS)
    workload.time("publish_small", "publish", workload.write("floor", events), deployment=deployment)
    cpu_s = asyncio.run(_read(broker, deployment.topic(Topic.EVENTS), len(events)))
    workload.results["floor_us"] = cpu_s / len(events) * 1e6


async def _read(broker: str, topic: str, events: int) -> float:
    decode = msgspec.json.Decoder(Message).decode
    async with AIOKafkaConsumer(topic, bootstrap_servers=broker, auto_offset_reset="earliest") as consumer:
        began = time.process_time()
        while events > 0:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                events -= len([decode(record.value) for record in records if not record.headers])
        return time.process_time() - began
