import csv
import json
import random
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamproc.errors import Mistake
from streamproc.formats import sorting, source
from streamproc.formats.dump import read_dump
from streamproc.messages import wire
from streamproc.messages.events import Event, Kind
from tests.formats.views import events, rejects, story

IDS = st.sampled_from(
    ["a", " a", "007", "1.2E+17", "é" * 512, "x" * 513, "", None, 7, -(2**70), 1.0, True, []]
)
MOMENTS = st.datetimes(datetime(1900, 1, 1), datetime(2020, 1, 1), timezones=st.sampled_from([None, UTC]))
MESSAGES = st.fixed_dictionaries(
    {
        "type": st.sampled_from([*wire.KINDS, *wire.KINDS, " Post", "retweet", None]),
        "time": st.floats(-1e9, 1.7e9)
        | st.integers(0, 10**12).map(lambda n: n / 2000)
        | MOMENTS.map(datetime.isoformat)
        | st.sampled_from([5, "5.5", 9e10, -1e12, "nan", "soon", "", None]),
        "cascade_id": st.just("c") | IDS,
        "user_id": st.just("u") | IDS,
    },
    optional={
        "parent_user_id": st.just("p") | IDS,
        "target_user_id": st.just("t") | IDS,
        "followers": st.sampled_from([0, 3, 3.0, 3.5, -1, 10**12, 10**12 + 1, 10**30, "3", None]),
        "text": st.sampled_from(["hi", "", None, 5, "é" * 32_000, "x" * 32_001]),
        "unknown": st.sampled_from([{"a": [1]}, json.loads("[" * 120 + "]" * 120), "x" * 600_000]),
    },
)
FILLER = {"type": "forget", "time": 0, "user_id": "filler", "cascade_id": None}


@settings(max_examples=150)
@given(st.lists(MESSAGES, min_size=1, max_size=12))
def test_a_dump_and_kafka_accept_and_read_the_same_events(read, messages):
    messages = messages + [FILLER] * len(messages)
    accepted, refused = [], []
    for line, message in enumerate(messages, 1):
        try:
            accepted.append(wire.parse(json.dumps(message).encode(), int(time.time() * 1000)))
        except wire.BadEvent:
            refused.append(line)
    dump = read(messages)
    assert events(dump) == sorted(accepted)
    assert list(rejects(dump)) == refused


def test_a_dump_larger_than_memory_comes_out_in_order_every_time(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 9000)
    monkeypatch.setattr(sorting, "RUN_ROWS", 200)
    monkeypatch.setattr(sorting, "PAGES_IN_RUN", 10)
    monkeypatch.setattr(sorting, "PAGES_MERGED", 3)
    draw = random.Random(0).choice
    made = [
        Event(
            draw([1000, 1000, 1000, 2000, 3001]),
            draw([Kind.POST, Kind.REPOST]),
            draw("abé\U0001f600"),
            str(draw(range(99))),
        )
        for _ in range(1500)
    ]
    dump = read(b"\n".join(map(wire.serialize, made)))
    assert len(list(dump.events)) > 5
    assert events(dump) == events(dump) == sorted(made)
    assert (len(dump), dump.start, dump.end) == (1500, 1000, 3001)


AWKWARD = [
    "=1+1",
    "+1",
    "-1",
    "@me",
    "\t=1",
    "'=1",
    "''",
    " a ",
    "NA",
    "12.0",
    "1.2E+17",
    'a,"b"\r\nc',
    "007",
    "é;",
]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_what_we_write_reads_back_the_same(read, tmp_path, suffix):
    posts = [
        {
            "type": "post",
            "time": 1_600_000_000.001 + n,
            "cascade_id": s,
            "user_id": s,
            "text": s,
            "partial": n == 2,
        }
        for n, s in enumerate(AWKWARD)
    ]
    others = [
        {
            "type": kind,
            "time": -1.5,
            "cascade_id": 1,
            "user_id": 2,
            "parent_user_id": 3,
            "target_user_id": 4,
            "followers": 0,
        }
        for kind in wire.KINDS
    ]
    dump = read(posts + others)
    dump.write(path := tmp_path / f"out{suffix}")
    again = read_dump(path)
    assert (events(again), again.partial, again.rejected) == (events(dump), {"-1"}, [])


def test_our_csv_holds_no_formula(read, tmp_path):
    dump = read([{"type": "post", "time": 1, "cascade_id": s, "user_id": s, "text": s} for s in AWKWARD])
    dump.write(path := tmp_path / "out.csv")
    with path.open(newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@\t\r"))]


def test_partial_cascades_are_left_out_of_what_is_learned(read):
    header = "type,time,cascade_id,user_id,partial\n"
    rows = "post,1,cut,ann,true\nrepost,2,cut,bob,\n"
    assert story(read(header + rows + "post,3,whole,cy,\n").without_partial()) == ["3 post whole cy"]
    with pytest.raises(Mistake, match="every cascade"):
        read(header + rows).without_partial()
