import pytest

from streamproc import api


def test_train_replay_and_evaluate(simulated_dump, tmp_path):
    card = api.train(simulated_dump, tmp_path, "lr", windows="90m")
    results = api.replay(str(simulated_dump), tmp_path)
    assert {(forecast.model, forecast.window_s) for forecast in results.forecasts} == {("lr", 5400)}
    hot = {outcome.cascade_id for outcome in results.outcomes if outcome.final_size >= card.hot_size}
    assert set() < hot <= {alert.cascade_id for alert in results.alerts}
    assert api.evaluate(simulated_dump, ["lr"], windows="90m").metrics["lr"][5400]["msle"] > 0


def test_mistakes_name_their_cause(simulated_dump, tmp_path):
    with pytest.raises(api.Mistake, match="windoes"):
        api.replay(simulated_dump, windoes="1m")
    with pytest.raises(api.Mistake, match="absent"):
        api.replay(tmp_path / "absent.parquet")
    with pytest.raises(api.Mistake, match="not a duration"):
        api.replay(simulated_dump, horizon=86_400)
    with pytest.raises(api.Mistake, match="neither time nor random"):
        api.evaluate(simulated_dump, "trees", split="temporal")
