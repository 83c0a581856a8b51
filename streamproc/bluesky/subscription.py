"""Jetstream's websocket, opened again whenever it drops or falls silent."""

import asyncio
import random
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from http import HTTPStatus

import aiohttp
import structlog
from yarl import URL

from streamproc.bluesky.frames import COLLECTIONS
from streamproc.bluesky.journal import Cursor
from streamproc.errors import Mistake

FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 30
OVERLAP_US = 2_000_000
"""Servers witness an event at slightly different times, so a cursor that is a time is set back."""
QUEUED_FRAMES = 10_000
PASSING = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS

log = structlog.get_logger(__name__)


def check_url(url: str) -> None:
    try:
        sound = URL(url).scheme in ("ws", "wss") and URL(url).host
    except ValueError:
        sound = False
    if not sound:
        raise Mistake(f"--url: {url!r} is not a ws:// or wss:// address")


async def subscribe(
    url: str, cursor: Callable[[], Cursor | None], silence_s: float
) -> AsyncGenerator[list[bytes]]:
    """Frames in batches, for ever. An empty batch means that an attempt brought nothing new."""
    v2, pause_s, refused = "/xrpc/" in url, FIRST_PAUSE_S, None
    async with aiohttp.ClientSession(trust_env=True) as session:
        while True:
            began = cursor()
            by_seq = bool(began and began.seq and began.url == url and began != refused)
            query: dict[str, list[str] | int] = {"collections" if v2 else "wantedCollections": [*COLLECTIONS]}
            if began:
                query["cursor"] = began.seq if by_seq else began.time_us - OVERLAP_US
            try:
                async with asyncio.timeout(silence_s):
                    socket = await session.ws_connect(
                        URL(url).update_query(query),
                        protocols=["xrpc.v1.json"] if v2 else [],
                        timeout=aiohttp.ClientWSTimeout(ws_close=1),
                        max_msg_size=0,
                    )
            except (aiohttp.ClientError, OSError) as error:
                status = error.status if isinstance(error, aiohttp.WSServerHandshakeError) else 0
                if status == HTTPStatus.BAD_REQUEST and by_seq:
                    log.warning("Jetstream no longer holds our place, so some events are lost")
                    refused = began
                    continue
                if 400 <= status < 500 and status not in PASSING:
                    raise Mistake(f"{url} refuses the subscription with HTTP {status}") from None
                log.warning("Jetstream can't be reached", cause=str(error) or "no answer")
            else:
                log.info("Connected to Jetstream", cursor=query.get("cursor", "live"))
                async with socket, aclosing(_batches(socket, silence_s)) as batches:
                    async for batch in batches:
                        yield batch
            if cursor() == began:
                yield []
            pause_s = FIRST_PAUSE_S if cursor() != began else min(2 * pause_s, LONGEST_PAUSE_S)
            await asyncio.sleep(pause_s * random.uniform(0.5, 1))


async def _batches(socket: aiohttp.ClientWebSocketResponse, silence_s: float) -> AsyncGenerator[list[bytes]]:
    """All that came while the last batch was being handled."""
    queue: asyncio.Queue[bytes | None] = asyncio.Queue(QUEUED_FRAMES)
    receiving = asyncio.create_task(_receive(socket, queue, silence_s))
    try:
        frames: list[bytes | None] = []
        while None not in frames:
            frames = [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]
            if batch := list(filter(None, frames)):
                yield batch
    finally:
        receiving.cancel()


async def _receive(
    socket: aiohttp.ClientWebSocketResponse, queue: asyncio.Queue[bytes | None], silence_s: float
) -> None:
    """Pings don't count against silence: a server that only pings is stuck."""
    try:
        while True:
            async with asyncio.timeout(silence_s):
                message = await socket.receive()
            if message.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                break
            await queue.put(message.data.encode() if isinstance(message.data, str) else message.data)
        log.warning("Jetstream closed the connection", code=int(socket.close_code or 0))
    except (aiohttp.ClientError, OSError) as error:
        log.warning("Jetstream has fallen silent", cause=str(error) or f"nothing for {silence_s:g}s")
    await queue.put(None)
