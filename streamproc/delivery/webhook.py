"""Posts alerts to a URL. The URL is often a secret, so no message holds more of it than its host."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from urllib.parse import urlsplit

import msgspec
import requests
import structlog
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from streamproc.delivery.slack import slack_message
from streamproc.errors import Mistake
from streamproc.messages.results import Alert

TIMEOUT_S = 15
LONGEST_BACKOFF_S = 60
PASSING = frozenset({408, 409, 425, 429, *range(500, 600)})
log = structlog.get_logger()


class Webhook:
    def __init__(self, url: str, slack: bool = False, sleep: Callable[[float], None] = time.sleep) -> None:
        self._url, self._host, self._slack, self._sleep = url, _host(url), slack, sleep
        self._session = requests.Session()

    def post(self, alert: Alert) -> None:
        """Returns once the receiver has taken the alert, however many tries that needs."""
        for attempt in count():
            wait_s: float = min(2**attempt, LONGEST_BACKOFF_S)
            try:
                with self._send(alert) as response:
                    status, retry_after = response.status_code, response.headers.get("Retry-After", "")
            except requests.RequestException as error:
                cause = type(error).__name__
            else:
                if 200 <= status < 300:
                    return
                if status not in PASSING:
                    raise Mistake(
                        f"the webhook at {self._host} refused the alert {alert.alert_id}: HTTP {status}"
                    )
                cause = f"HTTP {status}"
                with suppress(InvalidHeader, ValueError, OverflowError):
                    wait_s = max(wait_s, Retry().parse_retry_after(retry_after))
            log.warning(f"The webhook at {self._host} failed ({cause}): trying again in {wait_s:.0f} s")
            self._sleep(wait_s)

    def _send(self, alert: Alert) -> requests.Response:
        return self._session.post(
            self._url,
            msgspec.json.encode(slack_message(alert) if self._slack else alert),
            headers={"Content-Type": "application/json", "Idempotency-Key": alert.alert_id},
            timeout=TIMEOUT_S,
            allow_redirects=False,  # a redirect would turn the post into a GET, and lose the alert
            stream=True,  # the answer's body is never read
        )


def _host(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(requests.Request("POST", url).prepare().url or "")
        if parts.scheme in ("http", "https") and parts.hostname:
            return parts.hostname
    raise Mistake("--webhook must be a URL that starts with http:// or https://")
