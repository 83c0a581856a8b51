import polars as pl
import pytest
from typer.testing import CliRunner

from streamproc.cli import cli
from streamproc.errors import Mistake
from streamproc.formats import writing


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def cascades(tmp_path):
    """Forty cascades a day apart, of ten reposts each: two by 10m, five by 30m, and all by 3h."""
    ages = [0, 200, 500, 1700, 1700, 1700, 4000, 4000, 9000, 9000, 9000]
    rows = [
        ("repost" if age else "post", 10**9 + day * 86_400 + age, f"c{day}", f"u{user}", day < 20 and not age)
        for day in range(40)
        for user, age in enumerate(ages)
    ]
    rows += [("repost", 10**9 + 50 * 86_400, "lost", "u1", False), ("like", 10**9, "c0", "u1", False)]
    table = pl.DataFrame(rows, ["type", "time", "cascade_id", "user_id", "partial"], orient="row")
    table.write_csv(path := tmp_path / "cascades.csv")
    return path


def test_convert_takes_several_files_and_the_reading_options(tmp_path):
    (first := tmp_path / "a.csv").write_text("what,who,when\nc,bob,02/01/1970 02:00\n")
    (second := tmp_path / "b.csv").write_text("what,who,when\nc,ann,01/01/1970 02:00\nc,cy,never\n")
    options = "--columns cascade_id=what,user_id=who,time=when --timezone +01:00 --day-first --format csv"
    said = run("convert", first, second, *options.split(), "--out", out := tmp_path / "out.parquet").stderr
    assert pl.read_parquet(out)["type", "time", "user_id"].rows() == [
        ("post", 3600, "ann"),
        ("repost", 90_000, "bob"),
    ]
    assert f"{second}:3: `time` 'never'" in said
    assert "the earliest row of each cascade is its post" in said


def test_a_failed_convert_leaves_the_old_output(cascades, tmp_path, monkeypatch):
    def fill_disk(_, path):
        path.write_text("half")
        raise OSError("no space left")

    monkeypatch.setitem(writing.WRITERS, ".jsonl", fill_disk)
    (out := tmp_path / "out.jsonl").write_text("old")
    with pytest.raises(OSError, match="no space"):
        run("convert", cascades, "--out", out)
    assert out.read_text() == "old"
    assert set(tmp_path.iterdir()) == {cascades, out}


def test_convert_does_not_read_its_last_output_from_a_folder(cascades, tmp_path):
    run("convert", tmp_path, "--out", out := tmp_path / "out.csv")
    with pytest.raises(Mistake, match="one of the sources"):
        run("convert", tmp_path, "--out", out)


def test_inspect_says_what_a_dump_holds(cascades):
    said = " ".join(run("inspect", cascades).stdout.split())
    for fact in (
        "441: 40 posts, 401 reposts",
        "text: none",
        "20 cascades: median 10",
        "rejected lines: 1",
        "without their post: 1",
        "lack some of their reposts: 20",
        "10m sees 20% of the final size, and gives 0 forecasts",
        "30m sees 50% of the final size, and gives 20 forecasts",
        "--windows 30m,90m --horizon 3h",
    ):
        assert fact in said


def test_train_does_not_learn_from_partial_cascades(cascades, tmp_path):
    with pytest.raises(Mistake, match="found 20 cascades"):
        run("train", cascades, "--model", "lr", "--out", tmp_path / "model")
