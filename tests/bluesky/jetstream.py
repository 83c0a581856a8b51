"""Jetstream's frames, and a loopback server that speaks its protocol."""

import json
from datetime import UTC, datetime

from aiohttp import web

T0 = 1_700_000_000
POST = "at://did:plc:ann/app.bsky.feed.post/p1"
PATHS = {1: "/subscribe", 2: "/xrpc/network.bsky.jetstream.subscribeEvents"}


def commit(user, operation, collection, rkey, **record):
    record = {"record": record | {"createdAt": "2099-01-01T00:00:00Z"}} if record else {}
    return (
        user,
        "commit",
        {"operation": operation, "collection": f"app.bsky.{collection}", "rkey": rkey} | record,
    )


LIFE = [
    commit("ann", "create", "feed.post", "p1", text="hello"),
    commit("bob", "create", "graph.follow", "f1", subject="did:plc:ann"),
    commit("bob", "create", "feed.repost", "r1", subject={"uri": POST}),
    commit(
        "cy",
        "create",
        "feed.repost",
        "r1",
        subject={"uri": POST},
        via={"uri": "at://did:plc:bob/app.bsky.feed.repost/r1"},
    ),
    commit("cy", "create", "feed.like", "l1", subject={"uri": POST}, text=5),
    commit("ann", "update", "feed.post", "p1", text="edited"),
    commit("bob", "delete", "feed.repost", "r1"),
    commit("bob", "delete", "graph.follow", "f1"),
    commit("bob", "delete", "graph.follow", "older"),
    commit("ann", "delete", "feed.post", "p1"),
    ("bob", "account", {"active": False, "status": "deactivated"}),
    ("cy", "account", {"active": False, "status": "deleted"}),
    commit("dee", "create", "feed.repost", "r1", subject="no reference"),
]
EVENTS = [
    {"type": "post", "time": T0 + 10, "cascade_id": POST, "user_id": "did:plc:ann", "text": "hello"},
    {"type": "follow", "time": T0 + 20, "user_id": "did:plc:bob", "target_user_id": "did:plc:ann"},
    {"type": "repost", "time": T0 + 30, "cascade_id": POST, "user_id": "did:plc:bob"},
    {
        "type": "repost",
        "time": T0 + 40,
        "cascade_id": POST,
        "user_id": "did:plc:cy",
        "parent_user_id": "did:plc:bob",
    },
    {"type": "unrepost", "time": T0 + 70, "cascade_id": POST, "user_id": "did:plc:bob"},
    {"type": "unfollow", "time": T0 + 80, "user_id": "did:plc:bob", "target_user_id": "did:plc:ann"},
    {"type": "delete", "time": T0 + 100, "cascade_id": POST},
    {"type": "forget", "time": T0 + 120, "user_id": "did:plc:cy"},
]


def time_us(seq):
    return (T0 + 10 * seq) * 10**6


def frame(version, seq):
    user, kind, body = LIFE[seq - 1]
    if version == 1:
        return json.dumps({"did": f"did:plc:{user}", "time_us": time_us(seq), "kind": kind, kind: body})
    time = f"{datetime.fromtimestamp(time_us(seq) / 1e6, UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    payload = {
        "$type": f"network.bsky.jetstream.subscribeEvents#{kind}",
        "seq": seq,
        "did": f"did:plc:{user}",
        "time": time,
    }
    return json.dumps({"$type": "message", "payload": payload | (body if kind == "commit" else {kind: body})})


class Server:
    """Each connection follows the next item of a script: an HTTP status, or the last `seq` to send and
    then whether to `drop` or `stall`. It begins at the cursor, and sends every frame twice.
    """

    def __init__(self, version):
        self.version, self.script, self.cursors = version, [], []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_get(PATHS[self.version], self._subscribe)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"ws://127.0.0.1:{self._runner.addresses[0][1]}{PATHS[self.version]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _subscribe(self, request):
        if len(request.query.getall("wantedCollections" if self.version == 1 else "collections", [])) != 3:
            return web.Response(status=400)
        self.cursors.append(cursor := int(request.query.get("cursor", 0)))
        step = self.script.pop(0) if self.script else 404
        if isinstance(step, int):
            return web.Response(status=step)
        await (socket := web.WebSocketResponse(protocols=["xrpc.v1.json"])).prepare(request)
        last, then = step
        for seq in range(1, last + 1):
            if (time_us(seq) if cursor >= 10**15 else seq) >= cursor:
                await socket.send_str(frame(self.version, seq))
                await socket.send_str(frame(self.version, seq))
        if then == "stall":
            await socket.receive()
        request.transport and request.transport.close()
        return socket
