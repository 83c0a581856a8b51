"""A dump: the events of any files that we can read, checked and in order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from streamproc.errors import Mistake
from streamproc.formats.census import Census
from streamproc.formats.frames import to_public
from streamproc.formats.readers import find_sources, read_sources
from streamproc.formats.reading import Reading
from streamproc.formats.request import Format, Request
from streamproc.formats.sorting import SortedEvents
from streamproc.formats.tables.rows import settle
from streamproc.formats.writing import write_frames
from streamproc.messages.columns import to_events
from streamproc.messages.events import Event
from streamproc.messages.results import DeadLetter

FRAME, BATCH = 100_000, 20_000


@dataclass(frozen=True)
class Dump:
    events: SortedEvents
    rejected: list[DeadLetter]
    formats: list[Format]
    notes: list[str]
    """What was assumed or passed over, for the user to check."""
    partial: frozenset[str]
    """The cascades that have their post, but are known to lack some of their reposts."""
    postless: int
    """How many cascades have reposts and no post."""

    def __len__(self) -> int:
        return len(self.events)

    @property
    def start(self) -> int:
        return self.events.start

    @property
    def end(self) -> int:
        return self.events.end

    def frames(self, size: int = FRAME) -> Iterator[pl.DataFrame]:
        return (batch for frame in self.events for batch in frame.iter_slices(size))

    def batches(self) -> Iterator[list[Event]]:
        return map(to_events, self.frames(BATCH))

    def without_partial(self) -> Self:
        """What is fit to learn from, and to score against."""
        if not self.partial:
            return self
        whole = ~pl.col("cascade").is_in(list(self.partial))
        events = SortedEvents(frame.filter(whole) for frame in self.events)
        if not events:
            raise Mistake("every cascade of the dump lacks some of its reposts")
        return replace(self, events=events, partial=frozenset())

    def write(self, path: Path) -> None:
        """The posts of partial cascades are marked in one more column, if there are any."""
        frames: Iterable[pl.DataFrame] = map(to_public, self.events)
        if self.partial:
            partial = pl.when(pl.col("cascade_id").is_in(list(self.partial)), type="post").then(True)
            frames = (frame.with_columns(partial=partial) for frame in frames)
        write_frames(frames, path)


def read_dump(request: Request | Path) -> Dump:
    reading = Reading(request if isinstance(request, Request) else Request([request]))
    sources = find_sources(reading)
    census = Census()
    events = SortedEvents(map(census.count, read_sources(sources, reading)))
    if reading.unsettled:
        census = Census()
        events = SortedEvents(map(census.count, settle(events)))
    files = [source for group in sources.values() for source in group]
    rejected = [letter for file in files for letter in file.letters()]
    if not events:
        raise Mistake(" ".join([f"found no events in {', '.join(map(str, files))}.", *reading.notes]))
    return Dump(events, rejected, list(sources), reading.notes, frozenset(reading.partial), census.postless())


def write_dump(events: pl.DataFrame, path: Path) -> None:
    """Write events that are already in the public columns."""
    write_frames([events], path)
