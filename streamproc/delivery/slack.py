"""An alert as Slack's incoming webhooks take it."""

from html import escape

from streamproc.delivery.wording import harmless, headline
from streamproc.messages.results import Alert

TEXT_SHOWN = 1000
JOINER = "\N{WORD JOINER}"


def slack_message(alert: Alert) -> dict[str, str | bool]:
    """Slack mentions and links by `<...>`, and the chats that copy its form mention by a bare `@`."""
    lines = headline(alert), (alert.text or "")[:TEXT_SHOWN], alert.url
    text = "\n".join(harmless(line) for line in lines if line)
    return {
        "text": escape(text, quote=False).replace("@", f"@{JOINER}"),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }
