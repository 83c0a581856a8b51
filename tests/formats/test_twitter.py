import pytest

from tests.formats.views import events, rejects, story

OLD = "1380175475545362437"
TWEETS = [("2", "bob", 20, OLD), ("3", "cy", 30, None), ("4", "dee", 40, "3"), ("5", "eve", 50, OLD)]
ORIGINALS = {OLD: (OLD, "ann", 10, None), "3": TWEETS[1]}


def v1(id, user, second, original):
    tweet = {
        "id": float(id),
        "id_str": id,
        "created_at": f"Thu Jan 01 00:00:{second} +0000 1970",
        "user": {"id_str": user, "followers_count": second},
        "text": "cut…",
        "extended_tweet": {"full_text": f"by {user}"},
    }
    return tweet | ({"retweeted_status": v1(*ORIGINALS[original])} if original else {})


def v2(id, user, second, original, flat=False):
    tweet = {
        "id": id,
        "author_id": user,
        "created_at": f"1970-01-01T00:00:{second}.000Z",
        "text": f"by {user}",
    }
    references = [{"type": "quoted", "id": "9"}]
    if original:
        references.append(
            {"type": "retweeted", "id": original} | (v2(*ORIGINALS[original], flat) if flat else {})
        )
    return tweet | {"referenced_tweets": references} | ({"author": author(user, second)} if flat else {})


def author(user, second):
    return {"id": user, "public_metrics": {"followers_count": second}}


INCLUDES = {
    "users": [author(user, second) for _, user, second, _ in [*TWEETS, ORIGINALS[OLD]]],
    "tweets": [v2(*tweet) for tweet in ORIGINALS.values()],
}
SHAPES = {
    "v1": [v1(*tweet) for tweet in TWEETS],
    "v1 search": [{"statuses": [v1(*tweet) for tweet in TWEETS]}],
    "v1 timeline": [[v1(*tweet) for tweet in reversed(TWEETS)]],
    "v2 pages": [{"data": [v2(*tweet) for tweet in TWEETS], "includes": INCLUDES}],
    "v2 stream": [{"data": v2(*tweet), "includes": INCLUDES} for tweet in TWEETS],
    "v2 flat": [v2(*tweet, flat=True) for tweet in TWEETS],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_embedded_original_becomes_the_post_at_its_own_time(read, shape):
    dump = read(SHAPES[shape])
    assert story(dump) == [
        f"10 post {OLD} ann",
        f"20 repost {OLD} bob",
        "30 post 3 cy",
        "40 repost 3 dee",
        f"50 repost {OLD} eve",
    ]
    assert [event.followers for event in events(dump)] == [10, 20, 30, 40, 50]
    assert [event.text for event in events(dump) if event.text] == ["by ann", "by cy"]
    assert dump.partial == {OLD}


def test_a_retweet_with_no_original_is_counted(read):
    dump = read([v2(*TWEETS[0])])
    assert (story(dump), dump.postless) == ([f"20 repost {OLD} bob"], 1)


def test_notices_are_told_from_broken_lines(read):
    dump = read(
        [*SHAPES["v1"], "", {"limit": {"track": 5}}, {"hello": 1}, '{"id": 1', {"id": 6, "text": "undated"}]
    )
    assert list(rejects(dump)) == [7, 8, 9]
    assert "`limit` notices (1)" in dump.notes[-1]
