"""The commands that need no broker, through their real entry point."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from streamproc.cli import main
from tools.compare import read_lines

ROOT = Path(__file__).parents[1]


@pytest.fixture
def streamproc(monkeypatch, capsys):
    """Returns the output, or the one line that a mistake ends with."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["streamproc", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code or "".join(capsys.readouterr())

    return run


@pytest.fixture
def model(streamproc, simulated_dump, tmp_path):
    options = "--model", "lr", "--windows", "30m,2h", "--out", tmp_path / "model"
    assert "alerts a day" in streamproc("train", simulated_dump, *options)
    return tmp_path / "model"


def test_with_no_model_replay_says_what_it_uses(streamproc, simulated_dump, tmp_path):
    assert "`untrained`, with a hot size of 100" in streamproc("replay", simulated_dump, "--out", tmp_path)
    assert {each["window_s"] for each in read_lines(tmp_path / "forecasts.jsonl")} == {
        600,
        1800,
        5400,
        10_800,
    }


def test_flags_override_variables_which_override_the_model(
    streamproc, simulated_dump, model, tmp_path, monkeypatch
):
    def windows(*flags):
        streamproc("replay", simulated_dump, "--model", model, "--out", tmp_path / "out", *flags)
        return {each["window_s"] for each in read_lines(tmp_path / "out" / "forecasts.jsonl")}

    assert windows() == {1800, 7200}
    monkeypatch.setenv("STREAMPROC_WINDOWS", "2h")
    assert (windows(), windows("--windows", "30m")) == ({7200}, {1800})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--windows", "10m"], "can't serve the window 10m: it learned 30m,2h"),
        (["--horizon", "2d"], "can't serve the horizon 2d"),
        (["--windows", "soon"], "--windows: 'soon' is not a duration"),
        (["--hot-size", "0"], "--hot-size"),
        (["--model", "pega"], "pega needs training"),
        (["--model", "nowhere"], "'nowhere' is neither a folder"),
        (["--model", "untrained", "--horizon", "1h"], "window 3h must be shorter than the horizon 1h"),
    ],
)
def test_a_wrong_setting_gets_one_line_and_writes_nothing(
    streamproc, simulated_dump, model, tmp_path, flags, cause
):
    said = streamproc("replay", simulated_dump, "--model", model, "--out", tmp_path / "out", *flags)
    assert (said.startswith("error: "), cause in said, "\n" in said) == (True, True, False)
    assert not (tmp_path / "out").exists()


def test_other_mistakes_are_named(streamproc, simulated_dump, tmp_path, monkeypatch):
    assert "absent.csv" in streamproc("replay", tmp_path / "absent.csv", "--out", tmp_path)
    streamproc("simulate", "--out", tmp_path / "tiny.csv", "--users", 50, "--cascades", 20)
    assert "and need 30" in streamproc(
        "train", tmp_path / "tiny.csv", "--model", "lr", "--out", tmp_path / "m"
    )
    monkeypatch.setenv("STREAMPROC_ALERT_PROBABILITY", "2")
    assert "STREAMPROC_ALERT_PROBABILITY" in streamproc("replay", simulated_dump, "--out", tmp_path)


def test_a_damaged_or_newer_model_is_refused(streamproc, simulated_dump, model, tmp_path):
    def said():
        return streamproc("replay", simulated_dump, "--model", model, "--out", tmp_path / "out")

    card = json.loads((model / "model.json").read_text())
    weights = model / next(iter(card["sha256"]))
    weights.write_bytes(weights.read_bytes()[:-1])
    assert f"the model is damaged: {weights}" in said()
    (model / "model.json").write_text(json.dumps(card | {"format_version": 2}))
    assert "has model format 2, and this release reads 1" in said()
    (model / "model.json").write_text("{")
    assert "the model is damaged" in said()


def test_replaying_seismic_gives_its_authors_figures(streamproc, shared_data, tmp_path):
    options = "--model", "seismic", "--windows", "10m,1h,90m,3h", "--out", tmp_path
    streamproc("replay", shared_data / "seismic.parquet", *options)
    given = {
        (each["cascade_id"], each["window_s"]): each for each in read_lines(tmp_path / "forecasts.jsonl")
    }
    rows = csv.DictReader((shared_data / "seismic-expected.csv").read_text().splitlines())
    expected = {
        (row["cascade_id"], float(row["window_s"])): row for row in rows if int(row["observed_size"]) >= 5
    }
    assert {key: each["predicted_size"] or float("inf") for key, each in given.items()} == pytest.approx(
        {key: float(row["predicted_size"]) for key, row in expected.items()}, rel=1e-5
    )


def imported_by(code):
    listing = "import sys; print(*{name.partition('.')[0] for name in sys.modules})"
    return set(subprocess.check_output([sys.executable, "-c", f"{code}\n{listing}"], text=True).split())


def test_help_imports_nothing_heavy():
    assert not imported_by("import streamproc.cli") & {"torch", "faust", "polars", "numba", "numpy"}


def test_peg_core_knows_nothing_of_streams():
    found = imported_by(
        "\n".join(f"import peg_core.{path.stem}" for path in (ROOT / "peg_core").glob("[a-z]*.py"))
    )
    assert "torch_geometric" in found
    assert not found & {"streamproc", "faust", "kafka", "aiokafka", "rocksdict"}
