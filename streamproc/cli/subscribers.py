"""The commands that read what a deployment holds."""

import re
import sys
from base64 import b64decode
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from typer import Option

from streamproc.cli.display import steps
from streamproc.delivery.wording import clock, harmless, headline
from streamproc.errors import Mistake
from streamproc.messages.results import Alert, DeadLetter

M = TypeVar("M")
TEXT_SHOWN = 200
REASONS_SHOWN = 10
CONTROLS = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # those that JSON leaves as they are

Replayed = Annotated[
    Path | None, Option("--from", metavar="DIR", help="Read the folder of a replay, with no broker.")
]
Follow = Annotated[bool, Option(help="Wait for more, or stop at the end.")]
Json = Annotated[
    bool | None,
    Option("--json/--text", help="JSON Lines, or lines for people.", show_default="JSON in a pipe"),
]


def alerts(
    word: Annotated[
        list[str] | None,
        Option("--word", "-w", help="Only posts with this word. Repeat it for any of several."),
    ] = None,
    min_probability: Annotated[float, Option(min=0, max=1, help="Only posts this likely to be hot.")] = 0,
    from_now: Annotated[
        bool, Option("--from-now/--from-beginning", help="Skip the earlier alerts, or start with them.")
    ] = False,
    follow: Follow = True,
    json: Json = None,
    webhook: Annotated[
        str | None, Option(metavar="URL", envvar="STREAMPROC_WEBHOOK", help="Post each alert here too.")
    ] = None,
    slack: Annotated[bool, Option("--slack", help="Post in Slack's form.")] = False,
    group: Annotated[
        str | None,
        Option(help="Resume where this name left off.", show_default="one for each webhook and filter"),
    ] = None,
    replay: Replayed = None,
) -> None:
    """Follow hot-topic-alerts, and print them or post them to a webhook."""
    from streamproc.delivery.interest import Interest
    from streamproc.delivery.sources import replayed, subscribe
    from streamproc.delivery.webhook import Webhook
    from streamproc.settings import Settings

    if slack and not webhook:
        raise Mistake("--slack needs --webhook URL")
    wanted = Interest(word or (), min_probability)
    receiver = None if webhook is None else Webhook(webhook, slack)
    if receiver and not group:
        group = sha256(repr((webhook, sorted(word or ()), min_probability)).encode()).hexdigest()[:16]
    source = replayed(replay, Alert) if replay else subscribe(Settings.read(), Alert, from_now, follow, group)
    with suppress(KeyboardInterrupt):
        for alert in filter(wanted, source):
            if receiver:
                receiver.post(alert)
            _print(alert, _alert_line, json)


def dead_letters(follow: Follow = False, json: Json = None, replay: Replayed = None) -> None:
    """Show the input that was rejected, and why."""
    from streamproc.delivery.sources import replayed, subscribe
    from streamproc.settings import Settings

    source = replayed(replay, DeadLetter) if replay else subscribe(Settings.read(), DeadLetter, follow=follow)
    reasons: Counter[str] = Counter()
    with suppress(KeyboardInterrupt):
        for letter in source:
            _print(letter, _letter_line, json)
            reasons[re.sub(r"'.*'|\".*\"|-?\d[\d.e+]{3,}|(?<=byte )\d+", "…", letter.reason)] += 1
    print(f"Rejected in all: {reasons.total():,}", file=sys.stderr)
    for reason, count in reasons.most_common(REASONS_SHOWN):
        print(f"{count:>10,}  {harmless(reason)}", file=sys.stderr)


def record(out: Annotated[Path, Option(help="The dump to write: .parquet, .jsonl or .csv.")]) -> None:
    """Save the events that the input topic holds as a dump."""
    from streamproc.files import check_writable
    from streamproc.formats.writing import check_name
    from streamproc.kafka import recording
    from streamproc.settings import Settings

    check_name(out)
    check_writable(out.parent)
    with steps() as step:
        step("Recording")
        events, rejected = recording.record(Settings.read(), out)
    print(f"Wrote {events:,} events to {out}" + (f", and left out {rejected:,} invalid" if rejected else ""))


def schemas(out: Annotated[Path, Option(help="The folder to write them to.")]) -> None:
    """Write a JSON Schema for each public topic."""
    from streamproc.delivery.schemas import write_schemas

    write_schemas(out)
    print(f"Wrote the schemas to {out}")


def _print(message: M, line: Callable[[M], str], json: bool | None) -> None:
    if json is False or (json is None and sys.stdout.isatty()):
        print(harmless(line(message)), flush=True)
    else:
        encoded = msgspec.json.encode(message).decode()
        print(CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", encoded), flush=True)


def _alert_line(alert: Alert) -> str:
    parts = clock(alert.time), headline(alert), (alert.text or "")[:TEXT_SHOWN], alert.url
    return "  ".join(filter(None, parts))


def _letter_line(letter: DeadLetter) -> str:
    place = ":".join(map(str, letter.source.values()))
    return f"{place}  {letter.reason}  {b64decode(letter.raw_base64).decode(errors='replace')[:TEXT_SHOWN]}"
