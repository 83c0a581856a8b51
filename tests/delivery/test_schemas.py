import json
from itertools import combinations
from pathlib import Path

from jsonschema import Draft202012Validator

from streamproc.delivery.schemas import schemas
from streamproc.delivery.sources import TOPICS
from streamproc.messages.wire import KINDS, BadEvent, parse
from streamproc.stages.stage import Topic
from tests.pipeline import NOW_MS, T0, Pipeline, event, post, reposts

PUBLISHED = Path(__file__).parents[2] / "schemas"


def test_the_published_schemas_are_the_codes():
    published = {path.stem: json.loads(path.read_bytes()) for path in PUBLISHED.glob("*.json")}
    assert published == schemas(), "run `streamproc schemas --out schemas`"


def test_what_the_stages_write_fits_its_schema():
    pipeline = Pipeline(windows="1m", horizon="10m", hot_size=5).send(post(text="Hi"), *reposts(5), b"junk")
    pipeline.send(event("delete", 700, cascade_id="c"), event("forget", 700, user_id="author")).end(800)
    for topic in TOPICS.values():
        Draft202012Validator.check_schema(schema := schemas()[topic])
        assert pipeline.read(topic)
        for message in pipeline.read(topic):
            Draft202012Validator(schema).validate(message)
            assert message.keys() <= schema["properties"].keys()


def test_the_event_schema_asks_for_the_ids_that_the_intake_does():
    validator = Draft202012Validator(schemas()[Topic.EVENTS])
    ids = "cascade_id", "user_id", "target_user_id"
    for kind in [*KINDS, "like"]:
        for fields in (some for count in range(4) for some in combinations(ids, count)):
            for value in "a", 7, "", None:
                message = {"type": kind, "time": T0} | dict.fromkeys(fields, value)
                assert validator.is_valid(message) == accepted(message), message


def accepted(message):
    try:
        parse(json.dumps(message).encode(), NOW_MS)
    except BadEvent:
        return False
    return True
