import base64
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc.messages.columns import decode, encode, of_events, to_events
from streamproc.messages.events import Event, Kind
from streamproc.messages.wire import KINDS, MAX_NESTING, BadEvent, parse, serialize
from streamproc.stages.stage import Topic
from tests.pipeline import NOW_MS, Pipeline, post, reposts


def raw(**fields):
    return json.dumps({"type": "post", "time": 5, "cascade_id": "c", "user_id": "u"} | fields).encode()


def nested(depth):
    return raw()[:-1] + b', "extra": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


@pytest.mark.parametrize(
    ("time", "time_ms"),
    [
        (1.2346, 1235),
        ("17.5", 17_500),
        ("1970-01-01T02:00:01+02:00", 1000),
        ("1970-01-02 00:00:00", 86_400_000),
    ],
)
def test_times_are_seconds_or_iso_8601(time, time_ms):
    assert parse(raw(time=time), NOW_MS).time == time_ms


def test_numbers_are_read_as_their_digits_and_extra_fields_are_fine():
    event = parse(
        raw(cascade_id=2**64 + 1, user_id=0, followers=12.0, text="[" * 500, lang={"a": [1]}), NOW_MS
    )
    assert event == Event(5000, Kind.POST, "18446744073709551617", "0", "", 12, "[" * 500)
    assert parse(nested(MAX_NESTING), NOW_MS).cascade == "c"


BAD = {
    "empty": [b"", None],
    "malformed|truncated": [b"{", b"hello"],
    "UTF-8": [raw(text="x").replace(b'"x"', b'"\xff"')],
    "object": [b"[1]", b"null"],
    "`type`": [raw(type="like"), raw(type=3), b'{"time": 1}', raw(type="job")],
    "`time`": [raw(time=value) for value in (None, True, "soon", "nan", float("nan"), -1e300, 10**400)],
    "future$": [raw(time="3000-01-01")],
    "milliseconds": [raw(time=NOW_MS)],
    "`user_id`": [raw(user_id=value) for value in (None, "", 1.5, [], "u" * 513, 10**600)],
    "`target_user_id`": [raw(type="follow")],
    "`followers`": [raw(followers=value) for value in (-1, 1.5, "many", 10**30, float("inf"))],
    "`text`": [raw(text=5), raw(text="a" * 32_001)],
    "surrogate": [raw(text="cut \ud83d")],
    "nests": [nested(MAX_NESTING + 1), nested(200_000)],
    "larger": [raw(extra="a" * 1_000_000)],
}


@pytest.mark.parametrize(
    ("reason", "message"),
    [pytest.param(reason, each, id=reason) for reason, all in BAD.items() for each in all],
)
def test_a_bad_message_is_refused_with_its_cause(reason, message):
    with pytest.raises(BadEvent, match=reason):
        parse(message, NOW_MS)


def test_a_dead_letter_names_its_place_and_spares_its_neighbours():
    big = b"x" * 1_000_000
    pipeline = Pipeline(windows="1m").send(post(), big, None, *reposts(5)).end(100)
    first, second = pipeline.read(Topic.DEAD_LETTERS)
    assert first["source"] == {"topic": "repost-events", "partition": 0, "offset": 1}
    assert (first["size"], base64.b64decode(first["raw_base64"]), second["size"]) == (
        len(big),
        big[:65_536],
        0,
    )
    assert pipeline.sizes == [(60, 5)]


values = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.integers(), max_size=2)
)
messages = st.fixed_dictionaries(
    {
        "type": st.sampled_from(list(KINDS)),
        "time": st.floats(-1e9, 1e9) | values,
        "user_id": st.text() | values,
    },
    optional=dict.fromkeys(["cascade_id", "parent_user_id", "target_user_id", "followers", "text"], values),
)


@settings(max_examples=600)
@given(messages, st.integers(0, 400), st.binary(max_size=2))
def test_any_input_is_refused_or_survives_both_encodings(message, at, noise):
    encoded = json.dumps(message).encode()
    with suppress(BadEvent):
        event = parse(encoded[:at] + noise + encoded[at:] if at < len(encoded) else encoded, NOW_MS)
        assert list(to_events(decode(encode(of_events([event]))))) == [event]
        assert parse(serialize(event), NOW_MS) == event
