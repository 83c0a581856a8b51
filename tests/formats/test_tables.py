import base64
import gzip
import io
from datetime import datetime

import polars as pl
import pytest

from streamproc.errors import Mistake
from streamproc.formats import source
from streamproc.formats.request import Format
from streamproc.formats.tables import delimited
from tests.formats.views import events, rejects, story

BIG = "1380175475545362437"
HEADER = "type,time,cascade_id,user_id,followers,text\n"
CLEAN = f'{HEADER}post,100,{BIG},ann,1200,"a, b"\nrepost,160,{BIG},bob,4000,\nrepost,170,{BIG},cy,,\n'


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";")
    .replace("a; b", "a, b")
    .replace("1200", "1.200")
    .replace("4000", "4.000"),
    "tabs": CLEAN.replace(",", "\t").replace('"a\t b"', "a, b"),
    "spaces": CLEAN.replace(",", ", ").replace("a,  b", "a, b"),
    "header": CLEAN.replace(HEADER, "Type,Time (UTC), Cascade ID ,USER_ID,Followers,Text\n"),
    "title": "Export of reposts, by time\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\nrepost", "\n\n,,,,,\n  \nrepost").rstrip(),
    "cells": CLEAN.replace("1200", '"1,200"').replace("4000", "4000.0").replace("cy,", " cy ,n/a"),
    "types": CLEAN.replace("\nrepost", "\n Retweet").replace("\npost", "\nPOST"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": source.zstd.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, how):
    dump = read(SAVED[how])
    assert story(dump) == [f"100 post {BIG} ann", f"160 repost {BIG} bob", f"170 repost {BIG} cy"]
    assert [(event.followers, event.text) for event in events(dump)] == [(1200, "a, b"), (4000, ""), (-1, "")]
    assert not dump.rejected


def test_common_names_map_themselves_and_an_original_makes_a_repost(read):
    rows = [
        {"tweet_id": 2, "timestamp": 20, "author_id": 8, "retweeted_id": int(BIG)},
        {"tweet_id": int(BIG), "timestamp": 10, "author_id": 7, "retweeted_id": None},
    ]
    table = pl.DataFrame(rows)
    for content in rows, table.write_csv(), gzip.compress(parquet(**table.to_dict())):
        dump = read(content)
        assert story(dump) == [f"10 post {BIG} 7", f"20 repost {BIG} 8"]
        assert "cascade_id=tweet_id" in dump.notes[0]
        assert "names an original is a repost" in dump.notes[1]


def test_without_types_the_earliest_row_in_any_file_is_the_post(read):
    header = "item,who,when,parent\n"
    dump = read(
        header + "a,bob,20,\nb,dee,5,zed\nb,eve,6,\n",
        header + "a,ann,10,\n",
        columns="cascade_id=item,user_id=who,time=when",
    )
    assert story(dump) == ["5 repost b dee zed", "6 repost b eve", "10 post a ann", "20 repost a bob"]
    assert dump.postless == 1


def test_json_keys_that_appear_late_are_found(read, monkeypatch):
    monkeypatch.setattr(source, "HEAD_BYTES", 10)
    rows = [{"id": n, "time": n, "user": "ann"} for n in (1, 2, 3)] + [
        {"time": 4, "user": "bob", "retweet_of": 1}
    ]
    assert story(read(rows))[-1] == "4 repost 1 bob"


def test_parquet_keeps_its_types(read):
    content = parquet(
        type=pl.Series(["post", "repost", "repost"], dtype=pl.Categorical),
        time=pl.Series([datetime(1970, 1, 1, 2)] * 3).dt.replace_time_zone("Europe/Paris"),
        cascade_id=pl.Series([2**64 - 1] * 3, dtype=pl.UInt64),
        user_id=[7.0, 8.0, 1.2e17],
    )
    dump = read(content)
    assert story(dump) == [f"3600 post {2**64 - 1} 7", f"3600 repost {2**64 - 1} 8"]
    assert "rounded" in rejects(dump)[3]


@pytest.mark.parametrize("block_bytes", [30, 10**6])
def test_a_broken_row_costs_only_its_own_line(read, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(delimited, "LONGEST_RECORD", 60)
    broken = [
        b'post,1,c,u,,"never closed',
        b"post,1,c,u,,a,b",
        b"post,1,c,\xff,,",
        b"post,1,1.2E+17,u,,",
        b"post,1,c,,,",
    ]
    sound = b'post,1,c,u,,"two\nlines"\n\nrepost,2,c,v,,\n'
    dump = read(HEADER.encode() + sound + b"".join(line + b"\n" + sound for line in broken))
    assert [event.text for event in events(dump)] == ["two\nlines"] * 6 + [""] * 6
    causes = {6: "quotes", 11: "7 cells", 16: "UTF-8", 21: "spreadsheet", 26: "`user_id` is missing"}
    assert [line for line, reason in rejects(dump).items() if causes[line] in reason] == list(causes)
    assert [base64.b64decode(letter.raw_base64) for letter in dump.rejected] == broken


ODD_IDS = ["NA", "null", "007", " a", "a ", "'a", "=1+1", "12.0", "a\nb"]


def test_our_own_csv_keeps_odd_ids(read):
    rows = "".join(f'post,{time},"{odd}","{odd}",,\n' for time, odd in enumerate(ODD_IDS))
    dump = read(HEADER + rows)
    assert [(event.cascade, event.user) for event in events(dump)] == [(odd, odd) for odd in ODD_IDS]
    assert "'NA' stand as they are" in dump.notes[0]


@pytest.mark.parametrize(
    "rows",
    [
        "post,1,c,7,NA\nrepost,2,c,8,7\nrepost,3,c,9,NA\n",
        "post,1,c,7,\nrepost,2,c,8,7.0\nrepost,3,c,9,\n",
        "post ,1 ,c ,7 ,\nrepost ,2 ,c ,8 ,7 \nrepost ,3 ,c ,9 ,\n",
    ],
)
def test_our_own_csv_is_tidied_once_a_data_frame_has_saved_it(read, rows):
    dump = read("type,time,cascade_id,user_id,parent_user_id\n" + rows)
    assert story(dump) == ["1 post c 7", "2 repost c 8 7", "3 repost c 9"]


def test_a_line_of_text_is_no_header(read):
    dump = read(HEADER + 'post,1,c,u,,"names:\ntype;time;id;user;uid;text;date;ts\n"\n')
    assert story(dump) == ["1 post c u"]


def test_other_keys_of_our_own_json_are_not_read(read):
    repost = {"type": "repost", "time": 1, "cascade_id": "c", "user_id": "u", "via": "web"}
    assert story(dump := read([repost])) == ["1 repost c u"]
    assert dump.notes[0].endswith("not read: via")
    assert story(read([{"type": "forget", "time": 1, "user_id": "u", "data": {}}])) == ["1 forget u"]


def test_tsv_needs_no_quoting(read):
    dump = read(
        'type\ttime\tcascade_id\tuser_id\ttext\npost\t1\tc\tu\t"Hi" she said\npost\t2\td\tu\t5" nail\n'
    )
    assert [event.text for event in events(dump)] == ['"Hi" she said', '5" nail']


@pytest.mark.parametrize(
    ("content", "choices", "cause"),
    [
        ("", {}, "is empty"),
        (HEADER, {}, "no events"),
        ("Dear reader, this is\nno dump at all.\n", {}, "no known format"),
        ("1 5 100\n1 6 200\n1 7 300\n", {}, "no known format"),
        (CLEAN.encode("utf-16"), {}, "UTF-8"),
        ('[\n {\n  "type": "post"\n }\n]', {}, "an object on each line"),
        (b"PAR1 and no more", {}, "can't be read as Parquet"),
        (parquet(id=[1], user=[{"id": 1}], time=[1]), {}, "'user' is nested"),
        (parquet(id=[1], user=[1], time=pl.Series([1.6e9], dtype=pl.Float32)), {}, "32-bit float"),
        (CLEAN, {"format": Format.JETSTREAM}, "mostly broken"),
        (CLEAN.replace(BIG, "1.38018E+18"), {}, "mostly broken.* line 2: .*spreadsheet"),
        (CLEAN.replace("time", "when"), {}, "--columns time=COLUMN"),
        (CLEAN.replace("text", "time"), {}, "two columns named 'time'"),
        (CLEAN, {"columns": "user_id=who"}, "no column 'who'"),
        (CLEAN, {"columns": "who=user_id"}, "FIELD=COLUMN"),
        (SAVED["gzip"][:-12], {}, "cut short"),
        (SAVED["zstd"][:-12], {}, "cut short"),
    ],
)
def test_refusals_name_their_cause(read, content, choices, cause):
    with pytest.raises(Mistake, match=cause):
        read(content, **choices)
