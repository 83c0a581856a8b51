import time
from email.utils import formatdate

import msgspec
import pytest
from structlog.testing import capture_logs

from streamproc.delivery.webhook import Webhook
from streamproc.errors import Mistake
from tests.results import alert


def waits_of(receiver, *answers):
    receiver.answers, waits = list(answers), []
    Webhook(receiver.url, sleep=waits.append).post(alert())
    return waits


def test_an_alert_is_posted_again_with_its_key_until_it_is_taken(receiver):
    with capture_logs() as logs:
        assert waits_of(receiver, (500, {}), None, *[(503, {})] * 6) == [1, 2, 4, 8, 16, 32, 60, 60]
    assert receiver.posts == [("alert-c", msgspec.to_builtins(alert()))] * 9
    assert len(logs) == 8
    assert "secret-token" not in str(logs)


def test_retry_after_is_honoured_in_seconds_or_as_a_date(receiver):
    asked = "300", formatdate(time.time() + 3600, usegmt=True), "soon", "0"
    waits = waits_of(receiver, *[(429, {"Retry-After": each}) for each in asked])
    assert waits == [300, pytest.approx(3600, abs=600), 4, 8]


@pytest.mark.parametrize("status", [302, 400, 404])
def test_a_refusal_stops_the_delivery_and_keeps_the_url_secret(receiver, status):
    with pytest.raises(Mistake, match=f"alert-c: HTTP {status}") as refusal:
        waits_of(receiver, (status, {"Location": receiver.url}))
    assert "secret-token" not in str(refusal.value)
    assert len(receiver.posts) == 1


def test_slack_gets_no_mention_and_no_markup(receiver):
    Webhook(receiver.url, slack=True).post(
        alert("<!here>", "<!channel> <@U1> @everyone & <https://x.test|y>")
    )
    ((_, message),) = receiver.posts
    assert "&lt;!channel&gt;" in message["text"]
    assert not any(live in message["text"] for live in ("<", ">", "@everyone", "& "))
    assert message["mrkdwn"] is False


@pytest.mark.parametrize("url", ["", "localhost:1/hook", "file:///tmp/hook", "http://", "http://[bad"])
def test_what_is_no_web_address_is_refused_at_once(url):
    with pytest.raises(Mistake, match="must be a URL"):
        Webhook(url)
