"""Quix Streams, at its default of at-least-once."""

from quixstreams import Application, State

from bench.peers.tally import BROKER, FOLDER, HISTORY_LENGTH, TOPIC, Tally

tally = Tally()
app = Application(
    BROKER, consumer_group=TOPIC, auto_offset_reset="earliest", state_dir=FOLDER, loglevel="WARNING"
)


def count(event: dict, state: State) -> None:
    size = state.get("size", 0)
    if event["type"] == "repost" and not state.exists(key := f"by {event['user_id']}"):
        size += 1
        state.set(key, 1)
        state.set("size", size)
    tally.size(size)


def remember(event: dict, state: State) -> None:
    history = [*state.get("history", []), event["cascade_id"]][-HISTORY_LENGTH:]
    state.set("history", history)
    if tally.history(len(history)):
        app.stop()


events = app.dataframe(app.topic(TOPIC)).update(count, stateful=True)
events[["user_id", "cascade_id"]].group_by("user_id").update(remember, stateful=True)
app.run()
tally.report()
