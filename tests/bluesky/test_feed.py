import asyncio
import json
from contextlib import closing
from operator import itemgetter

import pytest
from aiokafka.errors import NotEnoughReplicasError

from streamproc.bluesky import feed, subscription
from streamproc.bluesky.journal import SUBJECTS_KEPT_US, Cursor, Journal
from streamproc.errors import Mistake
from streamproc.kafka.topics import Found, ensure_topics
from streamproc.settings import Settings
from streamproc.stages.stage import Topic
from tests.bluesky.jetstream import EVENTS, LIFE, POST, Server, time_us
from tests.pipeline import Pipeline, post, reposts

ALL = len(LIFE), "drop"


class Producer:
    """Stands in for Kafka, which refuses everything while `down`."""

    def __init__(self):
        self.down, self.sent = False, []

    async def start(self):
        pass

    stop = start

    async def send(self, topic, value, **_):
        ack = asyncio.get_running_loop().create_future()
        if self.down:
            ack.set_exception(NotEnoughReplicasError())
        else:
            self.sent.append(json.loads(value))
            ack.set_result(None)
        return ack


@pytest.fixture(autouse=True)
def quick_pauses(monkeypatch):
    monkeypatch.setattr(subscription, "FIRST_PAUSE_S", 0.001)


@pytest.fixture
def producer(monkeypatch):
    producer = Producer()
    monkeypatch.setattr(feed, "new_producer", lambda *_, **__: producer)
    return producer


async def follow(server, script, settings, layout=None, ending="HTTP 404"):
    """Runs the feed until the server's script is spent."""
    server.script = script
    with pytest.raises(Mistake, match=ending):
        await feed.feed(server.url, 1, settings, layout or {name: Found(name, "", 1) for name in Topic})


def test_events_reach_kafka_once_through_drops_repeats_and_silence(deployment):
    async def run():
        async with Server(2) as server:
            script = [(3, "drop"), (7, "stall"), ALL]
            await follow(server, script, deployment.settings, ensure_topics(deployment.settings))
            return server.cursors

    assert asyncio.run(run()) == [0, 3, 7, 13]
    assert sorted(deployment.read(Topic.EVENTS), key=itemgetter("time")) == EVENTS
    assert len(deployment.read(Topic.DEAD_LETTERS)) == 1


@pytest.mark.parametrize(("version", "cursor"), [(1, time_us(4) - subscription.OVERLAP_US), (2, 4)])
def test_a_restart_resumes_from_what_kafka_acknowledged(producer, tmp_path, version, cursor):
    settings = Settings.read(data_dir=tmp_path)

    async def run():
        async with Server(version) as server:
            await follow(server, [(4, "drop")], settings)
            producer.down = True
            await follow(server, [ALL], settings, ending="Kafka stopped")
            producer.down = False
            await follow(server, [ALL], settings)
            return server.cursors

    assert asyncio.run(run())[:4] == [0, cursor, cursor, cursor]
    assert [message for message in producer.sent if "type" in message] == EVENTS[:4] + EVENTS[3:]


def test_an_outage_holds_the_clock_and_a_lost_seq_falls_back_to_its_time(producer, tmp_path):
    async def run():
        async with Server(2) as server:
            await follow(server, [(3, "drop"), 503, 400, (4, "drop")], Settings.read(data_dir=tmp_path))
            return server.cursors

    assert asyncio.run(run()) == [0, 3, 3, time_us(3) - subscription.OVERLAP_US, 4]
    words = [message.get("signal") or message["type"] for message in producer.sent]
    assert words == ["post", "follow", "repost", "hold", "repost", "release"]


def test_a_server_that_connects_and_says_nothing_holds_the_clock(producer, tmp_path):
    async def run():
        async with Server(2) as server:
            await follow(server, [(3, "drop"), (3, "stall"), (4, "drop")], Settings.read(data_dir=tmp_path))

    asyncio.run(run())
    assert [message["signal"] for message in producer.sent if "signal" in message] == ["hold", "release"]


def test_the_journal_forgets_old_subjects_and_deleted_accounts(tmp_path):
    uris = [f"at://{user}/app.bsky.feed.repost/1" for user in ("old", "gone", "gone2")]
    with closing(Journal(tmp_path / "journal")) as journal:
        journal[uris[0]] = POST
        journal.save(Cursor("", 1, 0), [])
        journal[uris[1]] = journal[uris[2]] = POST
        journal.save(Cursor("", 2, SUBJECTS_KEPT_US + 1), ["gone"])
        assert [journal.get(uri) for uri in uris] == [None, None, POST]
        with pytest.raises(Mistake, match="another `streamproc bluesky`"):
            Journal(tmp_path / "journal")


def test_alerts_link_to_bluesky_posts_only():
    events = [
        event for cascade in (POST, "other") for event in (post(cascade=cascade), *reposts(5, 1, cascade))
    ]
    alerts = Pipeline(hot_size=5).send(*events).end(2).alerts
    assert [alert["url"] for alert in alerts] == ["https://bsky.app/profile/did:plc:ann/post/p1", None]
