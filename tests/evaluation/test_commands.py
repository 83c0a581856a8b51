import json
import sys

import pytest
from playwright.sync_api import expect

from streamproc.errors import Mistake
from streamproc.models import folder
from streamproc.models.peg import joint, start
from tests.results import HTML


@pytest.fixture(scope="module", autouse=True)
def brief_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(joint, "MOST_EPOCHS", 1)
        patch.setattr(start, "TOPIC_STEPS", 20)
        yield


@pytest.fixture(scope="module")
def evaluated(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("evaluated")
    return out, run("evaluate", "--out", out, "--models", "pega,trees,lr-d,untrained")


def opened(page, path):
    """Also all that went wrong, and all that was fetched."""
    trouble = []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda request: request.url != path.as_uri() and trouble.append(request.url))
    page.goto(path.as_uri())
    return trouble


def test_evaluate_prints_and_writes_the_same_figures(evaluated):
    out, printed = evaluated
    metrics = json.loads((out / "metrics.json").read_text())
    assert list(metrics) == ["pega", "trees", "untrained", "lr-d"]
    assert all(list(windows) == ["1800", "5400"] for windows in metrics.values())
    for metric in "msle", "mrse", "mape":
        assert f"{metrics['pega']['5400'][metric]:.3f}" in printed
    assert f"lr-d is not applicable: {metrics['lr-d']['5400']['not_applicable']}" in printed


def test_the_report_draws_offline_and_shows_html_as_text(evaluated, page):
    trouble = opened(page, evaluated[0] / "report.html")
    charts = page.locator(".plotly-graph-div")
    expect(charts.filter(has=page.locator(".scatterlayer .trace"))).to_have_count(10)
    expect(page.locator("#misses .post").first).to_contain_text(HTML)
    expect(page.locator("table", has_text="Alerts").last).to_contain_text("pega")
    assert page.evaluate("window.broken") is None
    assert not trouble


def test_tune_resumes_and_train_reads_its_settings(run, tmp_path, page):
    assert "best of 1 trials: topics 4, layers 2" in run("tune", "--out", tmp_path, "--budget", "0s")
    assert "best of 3 trials" in run("tune", "--out", tmp_path, "--trials", 3)
    trouble = opened(page, tmp_path / "tuning.html")
    expect(page.locator(".scatterlayer .point")).to_have_count(5 * (3 + 1))
    assert not trouble
    with pytest.raises(Mistake, match="holds a search of another model"):
        run("tune", "--out", tmp_path, "--model", "pegl")

    file = tmp_path / "settings.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"topics": 7, "layers": 1, "session": 3}))
    run("train", "--out", tmp_path / "model", "--model", "pega", "--tuned", file)
    shape = folder.load(tmp_path / "model", "cpu")[1].peg.shape
    assert (shape.topics, shape.layers, shape.session) == (7, 1, 3)


@pytest.mark.parametrize(
    ("model", "text", "message"),
    [("trees", "{}", "trees reads no tuned settings"), ("pega", '{"layers": 0}', "holds no tuned settings")],
)
def test_train_refuses_settings_that_it_cannot_use(run, tmp_path, model, text, message):
    (file := tmp_path / "settings.json").write_text(text)
    with pytest.raises(Mistake, match=message):
        run("train", "--out", tmp_path, "--model", model, "--tuned", file)


@pytest.mark.parametrize(("command", "package"), [("evaluate", "plotly"), ("tune", "optuna")])
def test_a_missing_extra_is_named(run, tmp_path, monkeypatch, command, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(Mistake, match=rf'needs {package}: run `pip install "streamproc\[{command}\]"`'):
        run(command, "--out", tmp_path)
