"""What the predictor hands to a desk: reports on cascades, with what a model may see of each."""

from itertools import repeat
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from msgspec import Struct

from peg_core.arrays import offsets
from streamproc.arrays import Floats, Ints
from streamproc.messages.columns import KIND_OF_VALUE
from streamproc.messages.events import UNKNOWN, Kind
from streamproc.models.interface import Observation
from streamproc.stages.stage import Output
from streamproc.state.network import Network
from streamproc.state.records import FIELDS, Cascades, TrackRecords


class Sharers(NamedTuple):
    """Of many reports, end to end. The fields are those of `Observation`."""

    users: list[str]
    ages_s: Floats
    followers: Floats
    parents: Ints
    records: Floats


class Report(Struct, gc=False):
    """HOT, JOB or OUTCOME, whose user and text are the post's. Or DROPPED or RETRACTED, with no sharers."""

    kind: Kind
    time: int
    cascade: str
    user: str
    text: str
    posted: int
    age_ms: int
    first: int
    size: int
    sharers: Sharers

    def observation(self) -> Observation:
        """An outcome's has no track records."""
        users, ages_s, followers, parents, records = self.sharers
        own = slice(self.first, self.first + self.size + 1)
        return Observation(
            self.cascade,
            self.text,
            self.posted / 1000,
            self.age_ms / 1000,
            users[own],
            ages_s[own],
            followers[own],
            parents[own],
            records[own],
        )


class Desk(Protocol):
    """Where reports go: to the alerts when serving, to a trainer when learning."""

    def handle(self, reports: list[Report], network: Network) -> list[Output]: ...


class Reports:
    """Those of one batch of news."""

    def __init__(self, news: pl.DataFrame) -> None:
        counts = news["sharers"].list.len().fill_null(0).to_numpy().astype(np.int64)
        flat = news["sharers"].drop_nulls().explode().struct.unnest()
        followers = flat["followers"].to_numpy().astype(np.float64)
        followers[followers == UNKNOWN] = np.nan
        self._users = flat["user"]
        self._sharers = Sharers(
            self._users.to_list(),
            flat["age_ms"].to_numpy() / 1000,
            followers,
            flat["parent"].to_numpy().astype(np.int64),
            np.zeros((len(flat), FIELDS)),
        )
        self._bounds, self._outcomes = offsets(counts), news["kind"].to_numpy() == Kind.OUTCOME
        self._times, self._ages_s = news["time"].to_numpy(), news["age_ms"].to_numpy() / 1000
        self._reports = list(
            map(
                Report,
                map(KIND_OF_VALUE.__getitem__, news["kind"].to_list()),
                *(news[name].to_list() for name in ("time", "cascade", "user", "text", "posted", "age_ms")),
                self._bounds.tolist(),
                (counts - 1).tolist(),
                repeat(self._sharers),
            )
        )

    def take(self, part: slice, records: TrackRecords) -> list[Report]:
        """Outcomes enter the track records, and the others get their sharers' records of that moment."""
        bounds = self._bounds[part.start : part.stop + 1]
        own = slice(bounds[0], bounds[-1])
        cascades = Cascades(bounds - bounds[0], self._outcomes[part], self._times[part], self._ages_s[part])
        self._sharers.records[own] = records.keep(cascades, self._users[own], self._sharers.ages_s[own])
        return self._reports[part]
