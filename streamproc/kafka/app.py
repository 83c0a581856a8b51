"""The Faust app behind `faust -A streamproc worker`."""

import logging
import sys
from typing import Any

import faust

from streamproc.errors import Mistake
from streamproc.kafka.cluster import SESSION_TIMEOUT_S, connection
from streamproc.kafka.fetching import BatchingApp
from streamproc.kafka.steps import STEPS, Step, now_ms
from streamproc.kafka.worker import Worker
from streamproc.logs import log_for_service
from streamproc.settings import Settings
from streamproc.stages.stage import Topic


class App(BatchingApp):
    logger = logging.getLogger("faust.app")

    class BootStrategy(faust.app.BootStrategy):
        enable_web = False  # it would serve the state to anyone, and on a port that two workers fight over

    def __init__(self, settings: Settings) -> None:
        super().__init__(
            settings.group,
            origin="streamproc",
            broker=[f"kafka://{broker}" for broker in settings.brokers],
            broker_client_id=f"streamproc-{now_ms()}",
            broker_credentials=_credentials(settings),
            datadir=settings.data_dir,
            broker_session_timeout=SESSION_TIMEOUT_S,
            broker_heartbeat_interval=1,
            broker_rebalance_timeout=30,
            consumer_metadata_max_age_ms=10_000,
            topic_disable_leader=True,
        )
        self.worker = Worker(self, settings)
        self.alerts = self.topic(settings.prefix + Topic.ALERTS)
        self.forecasts = self.topic(settings.prefix + Topic.FORECASTS)
        self.outcomes = self.topic(settings.prefix + Topic.OUTCOMES)
        for step in STEPS:
            self._add_agent(step, settings.prefix + step.reads)
        self.on_partitions_assigned.connect(self._assigned)  # type: ignore[arg-type]

    async def on_first_start(self) -> None:
        log_for_service()
        await self.worker.prepare()
        self.add_future(self.worker.supervise())

    async def on_stop(self) -> None:
        await self.worker.stop()
        await super().on_stop()

    async def _assigned(self, _: object, partitions: set[faust.types.TP], **__: object) -> None:
        self.worker.assign(partitions)

    def _add_agent(self, step: Step, topic: str) -> None:
        async def stage(stream: faust.StreamT[Any]) -> None:
            async for event in stream.events():
                self.worker.deliver(event.message.value)

        stage.__doc__ = step.help
        self.batched_topics.add(topic)
        channel = self.topic(topic, acks=False, value_serializer="raw")
        self.agent(channel, name=f"streamproc.{step.name}")(stage)


def _credentials(settings: Settings) -> faust.SASLCredentials | faust.SSLCredentials | None:
    """Faust ignores a TLS context that is given beside SASL credentials, so it goes inside them."""
    options = connection(settings)
    context = options.get("ssl_context")
    if not settings.sasl_username:
        return faust.SSLCredentials(context) if context else None
    return faust.SASLCredentials(
        username=options["sasl_plain_username"],
        password=options["sasl_plain_password"],
        mechanism=options["sasl_mechanism"],
        ssl_context=context,
    )


try:
    app = App(Settings.read())
except Mistake as mistake:
    sys.exit(f"error: {mistake}")
