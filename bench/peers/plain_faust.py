"""Faust as its manual has it: an event at a time, `group_by`, and RocksDB tables."""

import os

import faust

from bench.peers.tally import BROKER, FOLDER, HISTORY_LENGTH, TOPIC, Tally


class Share(faust.Record):
    type: str
    cascade_id: str
    user_id: str


tally = Tally()
app = faust.App(
    TOPIC,
    broker=f"kafka://{BROKER}",
    store="rocksdb://",
    datadir=FOLDER,
    topic_partitions=1,
    producer_linger=0.05,
)
reposters = app.Table("reposters", default=bool)
sizes = app.Table("sizes", default=int)
histories = app.Table("histories", default=list)
events = app.topic(TOPIC, value_type=Share)


@app.agent(events)
async def count(stream: faust.StreamT[Share]) -> None:
    async for share in stream:
        if share.type == "repost" and not reposters[key := f"{share.cascade_id} {share.user_id}"]:
            reposters[key] = True
            sizes[share.cascade_id] += 1
        tally.size(sizes[share.cascade_id])


@app.agent(events)
async def remember(stream: faust.StreamT[Share]) -> None:
    async for share in stream.group_by(Share.user_id):
        history = histories[share.user_id] = [*histories[share.user_id], share.cascade_id][-HISTORY_LENGTH:]
        if tally.history(len(history)):
            tally.report()
            os._exit(0)
