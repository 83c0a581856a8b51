from itertools import permutations

import pytest

from streamproc.dashboard.board import Board
from streamproc.dashboard.view import view
from tests.results import alert, deleted, forecast, forgotten, outcome


def filled(*news):
    board = Board()
    for message in news:
        board.take([message])
    return board


def seen(*news, query="", within_s=86_400):
    return view(filled(*news).posts(), None, query, within_s)


def test_order_and_repeats_change_nothing():
    news = forecast(), alert(), forecast(window_s=1800), forgotten("hub"), forecast("d"), deleted("d")
    (post,) = filled(*news).posts()
    assert ([each.window_s for each in post.growth], post.alert.key_reposters) == ([600, 1800], ["star"])
    assert all(filled(*order, order[0]).posts() == [post] for order in permutations(news))


def test_a_forgotten_authors_post_leaves_and_its_nameless_forecasts_do_not_bring_it_back():
    later = forecast(text=None, user=None, window_s=1800)
    assert filled(alert(), forgotten(), later).posts() == []


def test_a_retraction_spares_later_posts():
    board = filled(forecast(), deleted(), forgotten(), forecast(text="Back again", posted=100_000))
    assert [post.text for post in board.posts()] == ["Back again"]


def test_memory_is_bounded_and_alerts_outlast_other_posts(monkeypatch):
    for name in "NEWEST", "ALERTED", "SETTLED", "RETRACTIONS":
        monkeypatch.setattr(f"streamproc.dashboard.board.{name}_KEPT", 5)
    board = filled(alert("old"), *(forecast(f"c{n}", "x" * 5000, posted=n) for n in range(200)))
    board.take(deleted(f"other{n}") for n in range(200))
    assert len(board.posts()) <= 15
    assert len(board._retracted) == 5
    assert {"old", "c199"} <= {post.id for post in board.posts()}
    assert max(len(post.text) for post in board.posts()) == 1000


def test_rising_posts_are_the_young_and_open_ones_by_their_latest_forecast():
    settled = forecast("settled", size=999, posted=-3000)
    shown = seen(
        forecast("fading", size=500),
        forecast("fading", size=20, window_s=1800),
        forecast("steady", size=90),
        forecast("endless", size=None),
        alert("unforeseen", size=None, trigger="observed"),
        forecast("old", size=999, posted=-9000),
        settled,
        outcome(settled, 999),
        within_s=7200,
    )
    assert [post.id for post in shown.rising] == ["endless", "steady", "fading", "unforeseen"]


@pytest.mark.parametrize(("query", "found"), [("ERUPTS volc", "a"), ("@bob", "b"), ("volcano goal", "")])
def test_search_needs_every_term(query, found):
    shown = seen(alert("a"), alert("b", "Late goal", user="bob"), query=query)
    assert "".join(post.id for post in shown.rising) == found
    assert len(shown.stories) == len(found)


def test_twenty_posts_on_one_story_read_as_one_even_inside_one_broad_topic():
    topic = ["today", "people", "world", "news", "video", "watch"]
    quake = [
        alert(f"q{n}", f"Lisbon earthquake: witness{n} from street{n} saw it", topic=topic) for n in range(20)
    ]
    others = alert("a", "A late goal wins the derby", topic=topic), alert("b", None), alert("c", None)
    stories = seen(*quake, *others).stories
    assert [len(story.alerts) for story in stories] == [20, 1, 1, 1]
    assert stories[0].title[:2] == ["earthquake", "lisbon"]


def test_the_track_record_scores_forecasts_and_early_alerts():
    right, wrong = alert("right", size=100), alert("wrong", size=100)
    missed, endless = forecast("missed", size=10), forecast("endless", size=None)
    ends = (
        outcome(right, 125, True),
        outcome(wrong, 40),
        outcome(missed, 100, True),
        outcome(endless, 100, True),
    )
    accuracy = seen(right, wrong, *ends).accuracy
    assert accuracy.windows == [(600, 3, 0.9, pytest.approx(1 / 3))]
    assert (accuracy.early, accuracy.right, accuracy.hot) == (2, 1, 3)
