import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from streamproc.formats.dump import write_dump
from streamproc.simulation import simulate
from tools.broker import Broker, missing_tools
from tools.deployment import Deployment

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("STREAMPROC_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the research data sets are not beside the checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def java():
    if missing := missing_tools():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Kafka needs {' and '.join(missing)}")


@pytest.fixture(scope="session")
def kafka(java, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kafka")
    with (folder / "broker.log").open("wb") as log, Broker(folder, log=log) as broker:
        yield broker


@pytest.fixture
def deployment(kafka, tmp_path):
    with Deployment(kafka.address, tmp_path) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def simulated():
    return simulate(users=1000, edges=16_000, cascades=8000, seed=1, days=4)


@pytest.fixture(scope="session")
def simulated_dump(simulated, tmp_path_factory):
    write_dump(simulated, path := tmp_path_factory.mktemp("dump") / "simulated.parquet")
    return path


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the page's tests need chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()
