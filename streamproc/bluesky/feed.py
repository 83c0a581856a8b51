"""Feeds Jetstream into the input topic. The cursor moves only once Kafka has acknowledged all before it."""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Iterable
from contextlib import aclosing, closing
from typing import Literal

import msgspec
import structlog
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from streamproc.bluesky.frames import Frame, Translator, decode, time_s
from streamproc.bluesky.journal import Cursor, Journal
from streamproc.bluesky.subscription import subscribe
from streamproc.errors import Mistake
from streamproc.kafka.cluster import stop
from streamproc.kafka.producing import new_producer
from streamproc.kafka.topics import Layout
from streamproc.messages.events import Event, Kind
from streamproc.messages.results import DeadLetter
from streamproc.messages.signals import HEADER, Signal
from streamproc.messages.wire import MAX_AHEAD_MS, parse, serialize
from streamproc.settings import Settings
from streamproc.stages.stage import Topic

REMEMBERED_FRAMES = 100_000
PATIENCE_S = 10
REPORT_EVERY_S = 60

log = structlog.get_logger(__name__)


async def feed(url: str, silence_s: float, settings: Settings, layout: Layout) -> None:
    with closing(Journal(settings.data_dir / f"{settings.prefix}bluesky.sqlite")) as journal:
        producer = new_producer(settings, linger_ms=20)
        try:
            await producer.start()
            relay = Relay(url, journal, producer, layout)
            async with aclosing(subscribe(url, lambda: journal.cursor, silence_s)) as batches:
                async for batch in batches:
                    await (relay.forward(batch) if batch else relay.hold_clock())
        except KafkaError as error:
            raise Mistake(f"Kafka stopped taking events: {error!r}. Start again to resume") from None
        finally:
            await stop(producer)


class Relay:
    def __init__(self, url: str, journal: Journal, producer: AIOKafkaProducer, layout: Layout) -> None:
        self._url, self._journal, self._producer, self._layout = url, journal, producer, layout
        self._translator = Translator(journal)
        self._recent: OrderedDict[int, None] = OrderedDict()
        self._holding = False
        self._counts: Counter[str] = Counter()
        self._reported = float("-inf")

    async def forward(self, batch: list[bytes]) -> None:
        cursor, now_ms = self._journal.cursor, int(time.time() * 1000)
        events: list[Event] = []
        letters: list[DeadLetter] = []
        for raw in filter(self._is_new, batch):
            try:
                frame = decode(raw)
                cursor = self._cursor_at(frame.payload or frame, now_ms) or cursor
                if message := self._translator.translate(frame):
                    events.append(parse(msgspec.json.encode(message), now_ms))
            except (ValueError, RecursionError) as error:
                letters.append(DeadLetter.of(raw, str(error), url=self._url))
        await self._send(Topic.EVENTS, map(serialize, events))
        await self._send(Topic.DEAD_LETTERS, map(msgspec.json.encode, letters))
        if cursor:
            self._journal.save(cursor, [event.user for event in events if event.kind is Kind.FORGET])
        if self._holding:
            await self._signal("release")
        self._counts.update(events=len(events), rejected=len(letters))
        if time.monotonic() > self._reported + REPORT_EVERY_S:
            self._reported = time.monotonic()
            log.info("Fed so far", **self._counts, passed_over=sum(self._translator.skipped.values()))

    async def hold_clock(self) -> None:
        """A broken link is no quiet stream: the workers must not close windows while events are owed."""
        await self._signal("hold")

    def _is_new(self, raw: bytes) -> bool:
        """A repeat that gets past this changes nothing, but costs a message."""
        if hash(raw) in self._recent:
            return False
        self._recent[hash(raw)] = None
        if len(self._recent) > REMEMBERED_FRAMES:
            self._recent.popitem(last=False)
        return True

    def _cursor_at(self, frame: Frame, now_ms: int) -> Cursor | None:
        if notice := frame.name or frame.error:
            log.warning("Jetstream sent a notice", name=notice, detail=frame.message)
        witnessed_s = frame.witnessed.timestamp() if frame.witnessed else time_s(frame)
        sound = 0 < witnessed_s * 1000 <= now_ms + MAX_AHEAD_MS and 0 <= frame.seq < 2**63
        return Cursor(self._url, frame.seq, round(witnessed_s * 1e6)) if sound else None

    async def _send(self, topic: Topic, values: Iterable[bytes], **options: object) -> None:
        name = self._layout[topic].name
        acks = asyncio.gather(*[await self._producer.send(name, value, **options) for value in values])
        while (await asyncio.wait([acks], timeout=PATIENCE_S))[1]:
            log.warning("Waiting for Kafka")
        await acks

    async def _signal(self, word: Literal["hold", "release"]) -> None:
        if cursor := self._journal.cursor:
            value = msgspec.json.encode(Signal(word, cursor.time_us // 1000))
            for partition in range(self._layout[Topic.EVENTS].partitions):
                await self._send(Topic.EVENTS, [value], partition=partition, headers=[HEADER])
            self._holding = word == "hold"
