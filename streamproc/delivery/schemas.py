"""JSON Schemas of the public messages, from the types that read and write them."""

from pathlib import Path
from typing import Any

import msgspec

from streamproc.delivery.sources import TOPICS
from streamproc.files import staged_folder
from streamproc.messages.events import Kind
from streamproc.messages.wire import KINDS, MAX_FOLLOWERS, OF_CASCADES, OF_EDGES, Message
from streamproc.stages.stage import Topic

Schema = dict[str, Any]
DIALECT = "https://json-schema.org/draft/2020-12/schema"


def schemas() -> dict[Topic, Schema]:
    return {Topic.EVENTS: _event()} | {topic: _schema(kind) for kind, topic in TOPICS.items()}


def write_schemas(out: Path) -> None:
    with staged_folder(out) as stage:
        for topic, schema in schemas().items():
            (stage / f"{topic}.json").write_bytes(msgspec.json.format(msgspec.json.encode(schema)) + b"\n")


def _schema(kind: type) -> Schema:
    parts = msgspec.json.schema(kind)["$defs"]
    schema: Schema = {"$schema": DIALECT} | parts.pop(kind.__name__)
    return schema | {"$defs": parts} if parts else schema


def _event() -> Schema:
    """The type alone leaves out what `wire.check` asks of each kind of event."""
    schema: Schema = _schema(Message) | {
        "title": "Event",
        "description": "Something happened on the network.",
    }
    schema["properties"] |= {
        "type": {"enum": list(KINDS)},
        "time": {"type": ["number", "string"], "description": "Unix seconds or ISO 8601."},
        "followers": {"type": ["integer", "null"], "minimum": 0, "maximum": MAX_FOLLOWERS},
    }
    rules = [
        {"if": {"properties": {"type": {"const": name}}}, "then": _ids(kind)} for name, kind in KINDS.items()
    ]
    return schema | {"allOf": rules}


def _ids(kind: Kind) -> Schema:
    needs = {
        "cascade_id": kind in OF_CASCADES,
        "user_id": kind is not Kind.DELETE,
        "target_user_id": kind in OF_EDGES,
    }
    fields = [field for field, needed in needs.items() if needed]
    return {"required": fields, "properties": {field: {"not": {"enum": [None, ""]}} for field in fields}}
