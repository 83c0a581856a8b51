"""How every client reaches the cluster, and the short questions that we ask of it."""

import asyncio
import ssl
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaError as AioKafkaError
from aiokafka.errors import SaslAuthenticationFailed, UnsupportedSaslMechanismError
from kafka import TopicPartition
from kafka.admin import KafkaAdminClient
from kafka.errors import KafkaConnectionError, KafkaError, KafkaTimeoutError

from streamproc.errors import Mistake
from streamproc.messages.events import NEVER
from streamproc.settings import Settings
from streamproc.stages.stage import Topic

CONNECT_TIMEOUT_MS = 5000
SESSION_TIMEOUT_S = 8  # of silence, after which the group gives a worker's partitions to others


class Unreachable(Mistake):
    """The cluster didn't answer. A worker waits for it, and a command gives up."""


def connection(settings: Settings) -> dict[str, Any]:
    """The options that kafka-python's and aiokafka's clients share."""
    options: dict[str, Any] = {"bootstrap_servers": settings.brokers, "client_id": "streamproc"}
    if context := _tls(settings):
        options |= {"security_protocol": "SSL", "ssl_context": context}
    if settings.sasl_username:
        options |= {
            "security_protocol": "SASL_SSL" if context else "SASL_PLAINTEXT",
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.sasl_username,
            "sasl_plain_password": settings.sasl_password.get_secret_value(),
        }
    return options


@cache
def _tls(settings: Settings) -> ssl.SSLContext | None:
    """A context that verifies the broker's certificate and its name."""
    implied = settings.tls_ca or settings.tls_cert or settings.sasl_username
    if not (implied if settings.tls is None else settings.tls):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca)
        if settings.tls_cert:
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except ssl.SSLError as error:
        raise Mistake(
            f"STREAMPROC_TLS_CA, _CERT and _KEY must be PEM files with no password: {error}"
        ) from None
    return context


@contextmanager
def admin(settings: Settings) -> Iterator[KafkaAdminClient]:
    try:
        with closing(
            KafkaAdminClient(**connection(settings), bootstrap_timeout_ms=CONNECT_TIMEOUT_MS)
        ) as client:
            yield client
    except (KafkaConnectionError, KafkaTimeoutError):
        if "security_protocol" in connection(settings):
            with ThreadPoolExecutor(1) as thread:  # the caller may have an event loop running
                thread.submit(asyncio.run, _check_login(settings)).result()
        hint = "start one with `make broker`, or set STREAMPROC_BROKER"
        raise Unreachable(f"no Kafka broker answers at {settings.broker}: {hint}") from None
    except KafkaError as error:
        raise (Unreachable if error.retriable else Mistake)(f"Kafka at {settings.broker}: {error}") from None


async def stop(client: AIOKafkaProducer | AIOKafkaConsumer) -> None:
    """Close a client. With the broker gone, its own `stop` can hang, or raise `CancelledError`."""
    await asyncio.wait([stopping := asyncio.create_task(client.stop())], timeout=1)
    if stopping.cancel() or stopping.cancelled() or stopping.exception():
        await (client.client if isinstance(client, AIOKafkaProducer) else client._client).close()


async def _check_login(settings: Settings) -> None:
    """kafka-python reports a refused login or certificate as a timeout. aiokafka gives the cause."""
    options = connection(settings)
    host, _, port = options.pop("bootstrap_servers")[0].rpartition(":")
    try:
        (
            await create_conn(host.strip("[]"), int(port), request_timeout_ms=CONNECT_TIMEOUT_MS, **options)
        ).close()
    except (ssl.SSLCertVerificationError, SaslAuthenticationFailed, UnsupportedSaslMechanismError) as error:
        raise Mistake(f"Kafka at {settings.broker}: {error}") from None
    except (OSError, AioKafkaError):
        pass


def watermarks(settings: Settings, topic: Topic) -> dict[int, int]:
    """How far in event time the stage that reads a topic has come, in each partition that it has begun."""
    with admin(settings) as client:
        offsets = client.list_group_offsets(settings.group)[settings.group]
    name = settings.prefix + topic
    return {tp.partition: int(at.metadata) for tp, at in offsets.items() if tp.topic == name and at.metadata}


def deployment_clock(settings: Settings) -> int:
    try:
        return max(watermarks(settings, Topic.ROUTED).values(), default=NEVER)
    except Unreachable:  # a new cluster has no coordinator to ask yet
        return NEVER


def truncate(settings: Settings, before: dict[tuple[str, int], int]) -> None:
    """Delete the records below an offset of each partition."""
    with admin(settings) as client:
        client.delete_records({TopicPartition(*partition): offset for partition, offset in before.items()})
