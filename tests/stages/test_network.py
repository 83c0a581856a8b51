import pytest

from streamproc.kafka.steps import STEPS
from streamproc.state.network import HISTORY_LENGTH, Network
from streamproc.state.store import Store
from tests.pipeline import T0, Pipeline, event, follow, post, repost, reposts

HOUR = 3600


def stored_network(pipeline, age_s):
    """What a worker would restore, once a later event has brought the snapshot up to date."""
    disk = pipeline.send(post(age_s, "clock", "clock")).reach(age_s).disks[STEPS[2], 0]
    return Network(Store(lambda prefix: [row for row in disk.items() if row[0].startswith(prefix)]), 0)


def history(network, user):
    return [network.posts.texts[row] for row in network.histories[network.rows([user])[0]] if row >= 0]


def audience(network, user):
    return set(network.names[network.graph.audiences.neighbours(network.rows([user]))[0]])


def test_a_history_rolls_over_the_latest_posts_and_reposts():
    pipeline = Pipeline()
    for number in range(30):
        pipeline.send(
            post(number, f"c{number}", text=f"text {number}"), repost(number, "reader", f"c{number}")
        )
    network = stored_network(pipeline.send(post(40, "own", "reader", text="mine")), 2 * HOUR)
    assert history(network, "reader") == [*(f"text {n}" for n in range(30)), "mine"][-HISTORY_LENGTH:]


def test_edges_come_from_follows_and_from_reposts():
    pipeline = Pipeline().send(
        follow(0, "fan", "author"), post(), repost(1, "a"), repost(2, "b", parent_user_id="a")
    )
    network = stored_network(pipeline, 2 * HOUR)
    assert (audience(network, "author"), audience(network, "a")) == ({"fan", "a"}, {"b"})


def test_a_repeated_follow_cannot_undo_an_unfollow():
    pipeline = Pipeline().send(
        follow(0, "a", "star"), follow(0, "b", "star"), follow(5, "b", "star", "unfollow")
    )
    network = stored_network(pipeline.reach(100).send(follow(0, "b", "star")), 2 * HOUR)
    assert audience(network, "star") == {"a"}


def test_forgetting_erases_a_user_at_once_and_changes_no_size():
    pipeline = Pipeline((2, 2, 2), windows="10m", horizon="1h", hot_size=5)
    pipeline.send(
        post(0, "old", "leaver", text="old secret"), *reposts(5, 1, "old"), follow(1, "leaver", "friend")
    )
    pipeline.send(post(2 * HOUR, user="leaver", text="new secret"), *reposts(4, 2 * HOUR)).reach(2 * HOUR)
    assert all(trace in pipeline.state for trace in (b"old secret", b"new secret"))
    assert b"leaver" in pipeline.disks[STEPS[2], 0][b"recorded/\0"]
    pipeline.send(
        event("forget", 2 * HOUR + 20, user_id="leaver"), event("forget", 2 * HOUR + 20, user_id="reader0")
    )
    pipeline.reach(2 * HOUR + 20)
    assert b"secret" not in pipeline.state
    assert not any(b"leaver" in row for row in pipeline.disks[STEPS[2], 0].values())
    pipeline.send(repost(2 * HOUR + 60, "last"))
    network = stored_network(pipeline, 5 * HOUR)
    assert (b"leaver" in pipeline.state, b"reader0" in pipeline.state) == (False, False)
    assert audience(network, "friend") == set()
    assert [outcome["final_size"] for outcome in pipeline.outcomes] == [5, 5]
    assert (pipeline.alerts[-1]["user_id"], pipeline.alerts[-1]["text"]) == (None, None)


def test_idle_users_expire():
    pipeline = Pipeline(horizon="4h", user_ttl="2d").send(post(user="idle"), post(100 * HOUR, "d", "busy"))
    assert (stored_network(pipeline, 101 * HOUR).rows(["idle", "busy"]) >= 0).tolist() == [False, True]
    assert b"idle" not in pipeline.state


def test_no_record_of_a_huge_cascade_nears_kafkas_limit():
    pipeline = (
        Pipeline(windows="1m", horizon="1h").send(post(), *reposts(60_000)).signal("end", 1_700_004_000)
    )
    pipeline.run(batch=50_000, restarts=0.2)
    assert (pipeline.sizes, pipeline.outcomes[0]["final_size"]) == ([(60, 60_000)], 60_000)
    assert 200_000 < max(len(record.value) for log in pipeline.logs.values() for record in log) < 300_000


def test_a_repeated_forget_spares_a_user_who_is_back():
    forget = event("forget", 0, user_id="al")
    pipeline = Pipeline().send(forget, post(30 * HOUR, user="al", text="back")).reach(32 * HOUR)
    assert history(stored_network(pipeline.send(forget), 34 * HOUR), "al") == ["back"]
    assert len(pipeline.read("cascade-retractions")) == 1


def test_nothing_brings_a_forgotten_user_back():
    pipeline = Pipeline(hot_size=1).send(follow(0, "leaver", "star"), repost(5, "leaver", followers=9))
    pipeline.send(event("forget", 6, user_id="leaver"), post(7), follow(8, "leaver", "star", "unfollow"))
    assert b"leaver" not in pipeline.reach(30 * HOUR).state
    assert pipeline.alerts[0]["key_reposters"] == []


def test_a_late_forget_outlasts_what_a_faster_partition_has_sent():
    pipeline = Pipeline((1, 2, 1)).send(
        *(post(0, name, "leaver") for name in "abcdefgh"), post(25 * HOUR, "z")
    )
    pipeline.step((STEPS[0], 0), 100)
    pipeline.step((STEPS[1], 1), 100)
    pipeline.send(event("forget", HOUR, user_id="leaver"))
    pipeline.step((STEPS[0], 0), 100)
    assert b"leaver" not in pipeline.reach(60 * HOUR).state


def test_a_text_goes_with_a_delete_after_the_horizon_or_with_its_last_reader():
    pipeline = Pipeline(user_ttl="3d").send(post(text="regret"), post(0, "d", text="old news"))
    assert b"regret" in pipeline.reach(30 * HOUR).state
    pipeline.send(event("delete", 31 * HOUR, cascade_id="c")).reach(33 * HOUR)
    assert (b"regret" in pipeline.state, b"old news" in pipeline.state) == (False, True)
    assert b"old news" not in pipeline.reach(90 * HOUR).state


def test_a_forget_takes_the_cascade_ids_that_name_the_author():
    pipeline = Pipeline(windows="1m", horizon="10m").send(post(0, "at://leaver/1", "leaver", text="hello"))
    assert b"leaver" in pipeline.reach(2 * HOUR).state
    pipeline.send(event("forget", 2 * HOUR + 60, user_id="leaver"))
    assert b"leaver" not in pipeline.reach(4 * HOUR).state


@pytest.mark.parametrize("stages_between", [2, 3])
def test_a_late_delete_dated_before_its_post_takes_the_text(stages_between):
    pipeline = Pipeline().send(post(10, text="regret")).signal("hold", T0 + 50)
    for task in pipeline.tasks[:stages_between]:
        pipeline.step(task, 100)
    pipeline.send(event("delete", 9, cascade_id="c")).signal("hold", T0 + 60)
    for task in pipeline.tasks:
        pipeline.step(task, 100)
    assert b"regret" not in pipeline.reach(3 * HOUR).state


def test_a_delete_takes_the_texts_of_all_posts_with_its_id():
    pipeline = Pipeline().send(post(0, text="first draft"), post(25 * HOUR, text="second draft"))
    assert b"first draft" in pipeline.reach(27 * HOUR).state
    assert b"draft" not in pipeline.send(event("delete", 28 * HOUR, cascade_id="c")).reach(30 * HOUR).state
