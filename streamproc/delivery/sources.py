"""The public messages, typed, from Kafka or from the folder of a replay."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
import structlog

from streamproc.errors import Mistake
from streamproc.kafka.following import Subscription
from streamproc.messages.results import Alert, DeadLetter, Forecast, Outcome, Retraction
from streamproc.replay import FILES
from streamproc.settings import Settings
from streamproc.stages.stage import Record, Topic

Result = Forecast | Alert | Outcome | Retraction | DeadLetter
R = TypeVar("R", bound=Result)
TOPICS: dict[type, Topic] = {
    Forecast: Topic.FORECASTS,
    Alert: Topic.ALERTS,
    Outcome: Topic.OUTCOMES,
    Retraction: Topic.RETRACTIONS,
    DeadLetter: Topic.DEAD_LETTERS,
}
log = structlog.get_logger()


def subscribe(
    settings: Settings, kind: type[R], from_now: bool = False, follow: bool = True, group: str | None = None
) -> Iterator[R]:
    with Subscription(settings, TOPICS[kind], from_now=from_now, group=group) as subscription:
        yield from decoded(subscription.records(follow), kind)


def decoded(records: Iterable[Record], kind: type[R]) -> Iterator[R]:
    """A stranger's record must not stop a subscriber."""
    for record in records:
        try:
            yield msgspec.json.decode(record.value or b"", type=kind)
        except (ValueError, RecursionError):
            log.warning(
                f"Skipped a record that is no {kind.__name__}", topic=record.topic, offset=record.offset
            )


def replayed(folder: Path, kind: type[R]) -> Iterator[R]:
    path = folder / FILES[TOPICS[kind]]
    if not path.is_file():
        raise Mistake(f"{folder} has no {path.name}: give the folder that `streamproc replay --out` wrote")
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield msgspec.json.decode(line, type=kind)
            except (ValueError, RecursionError) as error:
                raise Mistake(f"{path}:{number}: {error}") from None
