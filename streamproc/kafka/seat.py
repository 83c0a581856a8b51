"""Which partition of which stage a task runs, and the topics around it."""

from dataclasses import dataclass

from aiokafka import TopicPartition

from streamproc.kafka.steps import Step
from streamproc.kafka.topics import CHANGELOGS, Found, Layout
from streamproc.settings import Settings
from streamproc.stages.stage import Topic


@dataclass(frozen=True)
class Seat:
    settings: Settings
    layout: Layout
    step: Step
    partition: int

    @property
    def name(self) -> str:
        return f"{self.step.name}-{self.partition}"

    @property
    def source(self) -> TopicPartition:
        return TopicPartition(self.layout[self.step.reads].name, self.partition)

    @property
    def changelog(self) -> Found:
        return self.layout[CHANGELOGS[self.step.reads]]

    def partitions(self, topic: Topic | None) -> int:
        return self.layout[topic].partitions if topic else 1

    def __str__(self) -> str:
        return f"{self.source.topic}, partition {self.partition}"
