"""Results as the service would write them, and the places where subscribers find them."""

from contextlib import closing

import msgspec
from kafka import KafkaProducer

from streamproc.delivery.sources import TOPICS
from streamproc.kafka.topics import ensure_topics
from streamproc.messages.results import Alert, Estimate, Forecast, Outcome, Retraction
from streamproc.replay import FILES
from tests.pipeline import T0

HTML = '<img src=x onerror="window.broken=1"><script>window.broken=1</script> {{ 7*7 }} &amp;'


def forecast(cascade="c", text="Volcano erupts", size=50, posted=0, window_s=600, user="author", hot=0.7):
    sizes = (None, None, None) if size is None else (size, size / 2, size * 2)
    return Forecast(cascade, T0 + posted + window_s, window_s, 5, *sizes, hot, "model", user, text)


def alert(cascade="c", text="Volcano erupts", trigger="forecast", topic=(), url=None, **fields):
    return Alert(
        **msgspec.structs.asdict(forecast(cascade, text, **fields)),
        alert_id=f"alert-{cascade}",
        trigger=trigger,
        topic_words=list(topic),
        pace=4.0,
        key_reposters=["hub", "star"],
        likely_next=["fan"],
        url=url,
    )


def outcome(said, final_size, hot=False):
    estimate = msgspec.convert(said, Estimate, from_attributes=True)
    return Outcome(said.cascade_id, said.time - said.window_s + 3600, final_size, hot, False, [estimate])


def deleted(cascade="c", age_s=700):
    return Retraction("delete", T0 + age_s, cascade, None)


def forgotten(user="author", age_s=700):
    return Retraction("forget", T0 + age_s, None, user)


def write_replay(folder, *messages):
    for kind, topic in TOPICS.items():
        own = [message for message in messages if type(message) is kind]
        (folder / FILES[topic]).write_bytes(msgspec.json.Encoder().encode_lines(own))
    return folder


def produce(settings, *messages, topic=None, abort=False):
    """In one transaction, as a worker would. Bytes need a `topic`."""
    layout = ensure_topics(settings)
    with closing(
        KafkaProducer(bootstrap_servers=settings.brokers, transactional_id=settings.group)
    ) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        for message in messages:
            value = message if isinstance(message, bytes) else msgspec.json.encode(message)
            producer.send(layout[topic or TOPICS[type(message)]].name, value)
        producer.flush()
        producer.abort_transaction() if abort else producer.commit_transaction()
