"""Holds the worker's output against `replay`'s."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

from streamproc.replay import FILES
from streamproc.stages.stage import Topic
from tools.deployment import Deployment, Message

TOLERANCE = 1e-4


def read_lines(path: Path) -> list[Message]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def differences(found: list[Message], expected: list[Message]) -> list[str]:
    """Each message that is lost, extra, repeated or different."""
    counts = Counter(map(_key, found))
    got, wanted = ({_key(message): message for message in side} for side in (found, expected))
    return [
        *(f"lost {key}" for key in wanted.keys() - got.keys()),
        *(f"extra {key}" for key in got.keys() - wanted.keys()),
        *(f"{key} came {count} times" for key, count in counts.items() if count > 1),
        *(
            f"{got[key]} is not {wanted[key]}"
            for key in got.keys() & wanted.keys()
            if not _close(got[key], wanted[key])
        ),
    ]


def against_replay(deployment: Deployment, replayed: Path) -> dict[str, list[str]]:
    topics = Topic.FORECASTS, Topic.ALERTS, Topic.OUTCOMES, Topic.RETRACTIONS
    found = {
        topic: differences(deployment.read(topic), read_lines(replayed / FILES[topic])) for topic in topics
    }
    return {topic: faults for topic, faults in found.items() if faults}


def _key(message: Message) -> tuple[str, float]:
    return message.get("cascade_id") or message["user_id"], message["time"]


def _close(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_close(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_close, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return bool(one == other)
