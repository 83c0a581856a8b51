import json
from collections import Counter

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from streamproc.errors import Mistake
from streamproc.evaluation.comparison import evaluate
from streamproc.evaluation.split import at_random, by_time
from streamproc.formats.dump import read_dump, write_dump
from streamproc.models import folder, serving
from streamproc.models.seismic import SeismicTrainer
from streamproc.replay import serve
from streamproc.settings import Settings
from streamproc.stages.stage import Topic
from streamproc.training import train

SETTINGS = Settings(windows="30m,90m", device="cpu")
DAY_MS = 86_400_000
KEY, SIZES = ["cascade_id", "window_s"], ["predicted_size", "low", "high", "hot_probability"]


@pytest.fixture(scope="module")
def trees(events, dump, tmp_path_factory):
    """Trained by hand, on a file that ends at the cut."""
    cut, _ = min(by_time(dump, DAY_MS).test)
    path = tmp_path_factory.mktemp("past") / "past.parquet"
    write_dump(events.filter(pl.col("time") < cut / 1000), path)
    return train(read_dump(path), "trees", SETTINGS, lambda _: lambda _: None)


def test_it_scores_what_training_on_the_past_and_serving_would_publish(dump, trees, monkeypatch):
    monkeypatch.setattr(SeismicTrainer, "ages_s", (60, 1800, 5400))  # its own age must not reach the trees
    evaluation = evaluate(dump, ["seismic", "trees"], SETTINGS)
    outputs = serve(dump, serving.trained(trees.card, trees.model, SETTINGS), Counter(), lambda _: None)
    outcomes = [json.loads(each.value) for each in outputs if each.topic is Topic.OUTCOMES]
    tested = {cascade_id for _, cascade_id in by_time(dump, DAY_MS).test}
    served = pl.DataFrame(
        each | {"final_size": outcome["final_size"]}
        for outcome in outcomes
        for each in outcome["forecasts"]
        if outcome["cascade_id"] in tested
    )
    scored, columns = evaluation.forecasts.filter(model="trees"), [*KEY, *SIZES, "final_size"]
    assert len(served) > 30
    assert evaluation.rules.hot_size == trees.card.hot_size
    assert_frame_equal(scored[columns].sort(KEY), served[columns].sort(KEY))


def test_a_trained_folder_brings_its_windows_and_scores_as_its_name_does(dump, trees, tmp_path):
    folder.save(tmp_path, trees.card, trees.model)
    evaluation = evaluate(dump, ["trees", tmp_path])
    named, loaded = evaluation.metrics.values()
    assert list(loaded) == [1800, 5400]
    assert loaded[5400]["msle"] == pytest.approx(named[5400]["msle"])
    assert "trained elsewhere" in evaluation.notes[-1]
    with pytest.raises(Mistake, match="can't serve the window 1h"):
        evaluate(dump, [tmp_path], Settings(windows="1h"))


def test_a_random_split_follows_its_seed_hides_its_test_and_says_that_it_flatters(dump):
    first, again, other = (evaluate(dump, ["trees"], SETTINGS, "random", seed) for seed in (0, 0, 1))
    assert_frame_equal(first.forecasts, again.forecasts)
    assert first.metrics["trees"][5400]["msle_low"] == again.metrics["trees"][5400]["msle_low"]
    totals = [each.learned_from + each.forecasts["cascade"].n_unique() for each in (first, other)]
    assert totals[0] == totals[1]
    assert set(first.cascades["cascade_id"]) != set(other.cascades["cascade_id"])
    assert any("flatters" in note for note in first.notes)
    split = at_random(dump, DAY_MS, 0)
    assert len(split.test - split.validation) == pytest.approx(2 * len(split.validation), abs=2)


@pytest.mark.parametrize(
    ("models", "horizon", "message"),
    [
        (["tres"], "24h", "'tres' is neither a folder nor one of all, peg-plus"),
        (["lr-d"], "24h", "lr-d is not applicable: .* follower counts"),
        (["lr"], "30d", "no post is as old as the horizon, 30d"),
        (["lr"], "4d", "cascades to learn from"),
    ],
)
def test_mistakes_are_named(dump, models, horizon, message):
    with pytest.raises(Mistake, match=message):
        evaluate(dump, models, Settings(windows="90m", horizon=horizon))


def test_the_words_of_a_post_deleted_later_are_not_kept(events, dump, tmp_path):
    gone, kept = (
        evaluate(dump, ["untrained"], SETTINGS).forecasts["cascade_id"].unique(maintain_order=True)[:2]
    )
    deletion = pl.DataFrame({"type": "delete", "time": events["time"].max(), "cascade_id": gone})
    write_dump(pl.concat([events, deletion], how="diagonal_relaxed"), path := tmp_path / "dump.parquet")
    texts = dict(evaluate(read_dump(path), ["untrained"], SETTINGS).cascades["cascade_id", "text"].rows())
    assert texts[gone] is None
    assert texts[kept]
