"""The stages wired as Kafka wires them, with the order of every step in the test's hands."""

import json
import random
from collections import Counter, defaultdict
from typing import NamedTuple

from streamproc.kafka.fetching import Fetch
from streamproc.kafka.steps import STEPS
from streamproc.messages.signals import HEADER
from streamproc.models import serving
from streamproc.settings import Settings
from streamproc.stages.stage import Context, Topic
from streamproc.state.store import Store

T0 = 1_700_000_000
NOW_MS = 1_790_000_000_000
LOG_APPEND_TIME = 1


class Record(NamedTuple):
    topic: str
    offset: int
    value: bytes
    timestamp: int = NOW_MS
    timestamp_type: int = LOG_APPEND_TIME
    headers: tuple = ()


class Pipeline:
    def __init__(self, partitions=(1, 1, 1), seed=0, forecaster=None, **settings):
        self.forecaster = forecaster or serving.choose(Settings.read(**settings))
        self.partitions = dict(zip((Topic.EVENTS, Topic.ROUTED, Topic.JOBS), partitions, strict=True))
        self.random = random.Random(seed)
        self.logs = defaultdict(list)
        self.counts = Counter()
        self.tasks = [(step, p) for step in STEPS for p in range(self.partitions[step.reads])]
        self.offsets = dict.fromkeys(self.tasks, 0)
        self.disks = {task: {} for task in self.tasks}
        self.running = {}

    def send(self, *events, partition=None, received_ms=NOW_MS, headers=()):
        for event in events:
            target = self.random.randrange(self.partitions[Topic.EVENTS]) if partition is None else partition
            value = json.dumps(event).encode() if isinstance(event, dict) else event
            log = self.logs[Topic.EVENTS, target]
            log.append(Record(Topic.EVENTS, len(log), value, received_ms, headers=headers))
        return self

    def signal(self, word, time_s, received_ms=NOW_MS):
        signal = {"signal": word, "time_ms": round(time_s * 1000)}
        for partition in range(self.partitions[Topic.EVENTS]):
            self.send(signal, partition=partition, received_ms=received_ms, headers=(HEADER,))
        return self

    def reach(self, age_s):
        """Bring the clock just past an age, and leave the windows open."""
        return self.signal("hold", T0 + age_s + (self.forecaster.rules.grace_ms + 1) / 1000).run()

    def end(self, age_s):
        return self.signal("end", T0 + age_s).run()

    def run(self, batch=10**9, restarts=0.0):
        while ready := [
            task for task in self.tasks if self.offsets[task] < len(self.logs[task[0].reads, task[1]])
        ]:
            task = self.random.choice(ready)
            if self.random.random() < restarts:
                self.running.pop(task, None)
            self.step(task, self.random.randint(1, batch))
        return self

    def tick(self, wall_ms, partitions=None):
        """Have the intake find its partitions read to their end at a wall time."""
        for partition in range(self.partitions[Topic.EVENTS]) if partitions is None else partitions:
            self.step((STEPS[0], partition), 10**9, wall_ms)
        return self.run()

    def restart(self, **settings):
        self.running.clear()
        if settings:
            self.forecaster = serving.choose(Settings.read(**settings))
        return self

    def step(self, task, size, drained_ms=0):
        (step, partition), disk, start = task, self.disks[task], self.offsets[task]
        if task not in self.running:
            store = Store(lambda prefix: [row for row in sorted(disk.items()) if row[0].startswith(prefix)])
            sizes = self.partitions.get(step.before, 1), self.partitions.get(step.after, 1)
            context = Context(self.forecaster.rules, store, self.counts, partition, *sizes)
            self.running[task] = store, step.build(context, self.forecaster)
        store, process = self.running[task]
        records = self.logs[step.reads, partition][start : start + size]
        outputs, _ = process(Fetch(None, start, start + len(records), records, drained_ms))
        self.offsets[task] += len(records)
        for output in outputs:
            log = self.logs[output.topic, output.partition or 0]
            log.append(Record(output.topic, len(log), output.value))
        for key, value in store.changes().items():
            disk[key] = value
            if value is None:
                del disk[key]

    def read(self, topic):
        return [json.loads(record.value) for record in self.logs[topic, 0]]

    @property
    def forecasts(self):
        return self.read(Topic.FORECASTS)

    @property
    def alerts(self):
        return self.read(Topic.ALERTS)

    @property
    def outcomes(self):
        return self.read(Topic.OUTCOMES)

    @property
    def sizes(self):
        return [(forecast["window_s"], forecast["observed_size"]) for forecast in self.forecasts]

    @property
    def state(self):
        return b"".join(key + value for disk in self.disks.values() for key, value in disk.items())


def event(kind, age_s, **fields):
    return {"type": kind, "time": T0 + age_s} | fields


def post(age_s=0, cascade="c", user="author", **fields):
    return event("post", age_s, cascade_id=cascade, user_id=user, **fields)


def repost(age_s, user, cascade="c", **fields):
    return event("repost", age_s, cascade_id=cascade, user_id=user, **fields)


def unrepost(age_s, user, cascade="c"):
    return event("unrepost", age_s, cascade_id=cascade, user_id=user)


def reposts(count, age_s=1, cascade="c"):
    return [repost(age_s, f"reader{number}", cascade) for number in range(count)]


def follow(age_s, user, target, kind="follow"):
    return event(kind, age_s, user_id=user, target_user_id=target)
