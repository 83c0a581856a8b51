from collections import Counter

import pytest

from streamproc.errors import Mistake
from streamproc.formats import source
from streamproc.formats.dump import read_dump
from streamproc.messages.events import Kind
from tests.formats.views import events, rejects, story

INDEX = "tweet_id,post_time_day,start_ind,end_ind\n122434630698557441,0.5,1,3\n77,1,4,6\n"
DATA = "relative_time_second,number_of_followers\n0,10\n2.5,20\nbroken,30\n0,40\n9,50\n"


def test_deephawkes_paths_give_parents(read):
    dump = read("7\ta\t100\t3\ta/b/c:9 a:0 a/b:5\r\n8\td\t200\t1\td:0 d/e\n9\tf\t300\t9\tf:0 f/g:1\n")
    assert story(dump) == [
        "100 post 7 a",
        "105 repost 7 b a",
        "109 repost 7 c b",
        "300 post 9 f",
        "301 repost 9 g f",
    ]
    assert list(rejects(dump)) == [2]
    assert dump.partial == {"9"}


def test_aps_delays_are_days_even_before_1970(read):
    assert story(read("1\ta\t1969-12-30\t2\ta:0 a/b:3\n")) == ["-172800 post 1 a", "86400 repost 1 b a"]


@pytest.mark.parametrize(
    "cascades", ["b 20,a 10,\nc 30,a 40,\n", "b,20 a,10\nc,30 a,40\n", "q b 20,a 10\nr c 30,a 40\n"]
)
@pytest.mark.parametrize("edges", ["b,a\n", "# a comment\nb\ta\n", "followee,follower\na,b\n"])
def test_sequences_and_their_edges(read, cascades, edges):
    assert story(read(edges, cascades)) == [
        "9 follow b a",
        "10 post 1 a",
        "20 repost 1 b",
        "30 post 2 c",
        "40 repost 2 a",
    ]


def test_two_files_of_sequences_share_no_cascade(read):
    assert story(read("a 1,b 2\n", "c 3,d 4\n")) == [
        "1 post 1-1 a",
        "2 repost 1-1 b",
        "3 post 2-1 c",
        "4 repost 2-1 d",
    ]


def test_a_title_is_no_edge(read):
    assert list(rejects(read("1 5,2 6\n", "Our graph\n1,2\n2,3\n3,4\n4,5\n"))) == [1]


@pytest.mark.parametrize("block_bytes", [8, 10**6])
def test_seismic_rows_go_to_their_cascades(read, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    dump = read(DATA, INDEX)
    assert story(dump) == [
        "1317988800 post 122434630698557441 1",
        "1317988802.5 repost 122434630698557441 2",
        "1318032000 post 77 4",
        "1318032009 repost 77 5",
    ]
    assert [event.followers for event in events(dump)] == [10, 20, 40, 50]
    assert list(rejects(dump)) == [4]
    assert dump.partial == {"77"}


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ([INDEX], "two files together"),
        ([INDEX, DATA.replace("2.5,20\n", "")], "age is not 0"),
        (["a,b\nb,c\n"], "edge list"),
    ],
)
def test_files_that_need_their_partner(read, contents, cause):
    with pytest.raises(Mistake, match=cause):
        read(*contents)


@pytest.mark.parametrize(
    ("name", "reposts", "reposted", "rejected"),
    [
        ("bluesky-jetstream.jsonl", 15, 15, 0),
        ("twitter-v1.jsonl", 47, 17, 0),
        ("twitter-v2-pages.jsonl", 47, 31, 0),
        ("twitter-v2-flat.jsonl", 47, 31, 0),
        ("twitter-v2-stream.jsonl", 0, 0, 1),
        ("deephawkes.txt", 7066, 30, 0),
        ("sequences", 27_664, 679, 0),
    ],
)
def test_public_samples(shared_data, name, reposts, reposted, rejected):
    dump = read_dump(shared_data / "formats" / name)
    shares = {(event.cascade, event.user) for event in events(dump) if event.kind is Kind.REPOST}
    sizes = Counter(cascade for cascade, _ in shares)
    assert (sizes.total(), len(sizes), len(dump.rejected)) == (reposts, reposted, rejected)
