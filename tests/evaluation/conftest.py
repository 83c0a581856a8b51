import polars as pl
import pytest
from typer.testing import CliRunner

from streamproc.cli import cli
from streamproc.formats.dump import read_dump, write_dump
from streamproc.simulation import simulate
from tests.results import HTML


@pytest.fixture(scope="package")
def events():
    """Every post holds HTML, and nobody has a follower count."""
    events = simulate(users=400, edges=6000, cascades=4000, seed=1, days=5)
    return events.with_columns(text=HTML + " " + pl.col("text")).drop("followers")


@pytest.fixture(scope="package")
def path(events, tmp_path_factory):
    write_dump(events, path := tmp_path_factory.mktemp("evaluation") / "dump.parquet")
    return path


@pytest.fixture(scope="package")
def dump(path):
    return read_dump(path)


@pytest.fixture(scope="package")
def run(path):
    def run(command, *options):
        arguments = [command, path, "--windows", "30m,90m", *options]
        return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False).stdout

    return run
