"""The real command's page, in Chromium."""

import subprocess
from contextlib import contextmanager

import pytest
import requests
from playwright.sync_api import expect

from tests.results import HTML, alert, deleted, forecast, outcome, produce, write_replay
from tools.deployment import BIN

expect.set_options(timeout=60_000)


@contextmanager
def dashboard(*options, environment=None):
    command = [BIN / "streamproc", "dashboard", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    past = alert("past", HTML)
    folder = write_replay(
        tmp_path_factory.mktemp("replay"),
        alert("volcano", size=900, url="https://posts.test/volcano"),
        alert(HTML, HTML, size=500, user=HTML, topic=[HTML], url="javascript:window.broken=1"),
        alert("unforeseen", None, size=None, trigger="observed", window_s=0),
        forecast("long", "w" * 5000, user="u" * 500),
        *(alert("gone", "A regret"), deleted("gone")),
        *(past, outcome(past, 60, hot=True)),
    )
    with dashboard("--from", folder, "--allow-host", "Desk.test") as url:
        yield url


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")


def test_text_stays_text_and_nothing_comes_from_outside(page, url):
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(url)
    unfold(page)
    expect(page.locator(".ranking .text").nth(1)).to_have_text(HTML)
    expect(page.locator("main")).not_to_contain_text("A regret")
    assert page.locator("main a[target]").evaluate_all("all => all.map((a) => a.host)") == ["posts.test"] * 2
    page.get_by_role("searchbox").fill(HTML)
    expect(page.locator(".ranking .text")).to_have_text([HTML])
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value(HTML)
    assert page.locator("main img, main script").count() == 0
    assert (page.evaluate("window.broken"), complaints) == (None, [])
    assert all(each.startswith(url) for each in asked)


def test_it_works_by_keyboard(page, url):
    page.goto(url)
    page.keyboard.press("/")
    page.keyboard.type("volcano")
    expect(page.locator(".ranking .text")).to_have_text(["Volcano erupts"])
    for key in "Tab", "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect(page.get_by_role("img", name="Reposts by age")).to_be_visible()
    expect(page.locator(".why")).to_contain_text(
        "At 10m it had 5 reposts and its chance of turning hot was 70%"
    )


def test_it_fits_a_phone(page, url):
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto(url)
    unfold(page)
    too_wide = "all => all.filter((each) => each.scrollWidth > each.clientWidth).length"
    assert page.locator("html, .card").evaluate_all(too_wide) == 0


def test_it_listens_on_loopback_and_answers_only_to_known_names(url):
    assert url.startswith("http://127.0.0.1:")
    hosts = {
        "localhost:1": 200,
        "[::1]:1": 200,
        "desk.test": 200,
        "rebound.test": 403,
        "127.0.0.1.x.test": 403,
    }
    assert {host: requests.get(url, headers={"Host": host}).status_code for host in hosts} == hosts
    assert "default-src 'none'" in requests.get(url).headers["Content-Security-Policy"]


def test_a_live_page_follows_kafka_and_keeps_the_readers_place(page, deployment):
    texts, status = page.locator(".ranking .text"), page.get_by_role("status")
    produce(deployment.settings, alert("first", "First"), alert("regret", "A regret", size=20))
    with dashboard(environment=deployment.environment()) as url:
        page.goto(url)
        expect(texts).to_have_text(["First", "A regret"])
        page.locator(".ranking summary").first.press("Enter")
        page.get_by_role("button", name="Pause").dispatch_event("click")
        expect(status).to_have_text("Paused")
        produce(deployment.settings, forecast("second", "Second", size=90), deleted("regret"))
        page.get_by_role("button", name="Pause").dispatch_event("click")
        expect(texts).to_have_text(["Second", "First"])
        expect(page.locator("details[open] > summary:focus")).to_contain_text("First")
        expect(status).to_have_text("Waiting")
        assert "A regret" not in page.content()
    expect(status).to_have_text("Offline")
