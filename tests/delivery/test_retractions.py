import pytest

from streamproc.stages.stage import Topic
from tests.pipeline import T0, Pipeline, event, post, reposts


@pytest.mark.parametrize("partitions", [(1, 1, 1), (3, 3, 2)])
def test_each_delete_and_forget_is_passed_on_once_even_after_the_horizon(partitions):
    pipeline = Pipeline(partitions, windows="1m", horizon="10m").send(post(), *reposts(5))
    delete, forget = event("delete", 5000, cascade_id="c"), event("forget", 5001, user_id="author")
    pipeline.send(delete, delete, forget, forget).reach(5100).send(delete, forget).end(5200)
    assert sorted(pipeline.read(Topic.RETRACTIONS), key=lambda each: each["time"]) == [
        {"type": "delete", "time": T0 + 5000, "cascade_id": "c", "user_id": None},
        {"type": "forget", "time": T0 + 5001, "cascade_id": None, "user_id": "author"},
    ]


def test_forecasts_name_their_post_until_its_author_is_forgotten():
    pipeline = Pipeline(windows="1m,2m", horizon="10m").send(post(text="Volcano erupts"), *reposts(5))
    pipeline.send(event("forget", 90, user_id="author")).reach(130)
    assert [(each["user_id"], each["text"]) for each in pipeline.forecasts] == [
        ("author", "Volcano erupts"),
        (None, None),
    ]
    assert b"Volcano" not in pipeline.state
