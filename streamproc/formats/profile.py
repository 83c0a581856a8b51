"""What a dump holds, and how its cascades grow."""

from collections import Counter
from dataclasses import dataclass
from math import ceil

import polars as pl

from streamproc.durations import parse_ms
from streamproc.formats.dump import Dump
from streamproc.messages.events import UNKNOWN, Kind
from streamproc.rules import Rules

AGES = "1m 2m 5m 10m 30m 1h 90m 3h 6h 12h 1d 2d 3d 7d 14d 30d 90d 180d 365d 730d 1095d 1825d 3650d 7300d"
AGES_MS = tuple(map(parse_ms, AGES.split()))
SAMPLED_EVENTS = 4_000_000
HORIZON_SEES = 0.9
WINDOWS_SEE = 0.15, 0.3, 0.5, 0.7
POST, REPOST, UNREPOST = (pl.col("kind") == kind.value for kind in (Kind.POST, Kind.REPOST, Kind.UNREPOST))


@dataclass(frozen=True)
class Contents:
    kinds: Counter[Kind]
    texts: int  # of posts
    parents: int  # of reposts
    followers: int  # of both


def contents(dump: Dump) -> Contents:
    kinds: Counter[Kind] = Counter()
    texts = parents = followers = 0
    for frame in dump.events:
        kinds.update({Kind(kind): count for kind, count in frame["kind"].value_counts().iter_rows()})
        texts += len(frame.filter(pl.col("text") != ""))
        parents += len(frame.filter(REPOST, pl.col("other") != ""))
        followers += len(frame.filter(pl.col("followers") != UNKNOWN))
    return Contents(kinds, texts, parents, followers)


class Curves:
    """The size of each whole cascade at any age. Of a large dump it takes one cascade in `one_in`."""

    def __init__(self, dump: Dump, rules: Rules) -> None:
        self._least, self._end = rules.min_observed, dump.end
        self.one_in = ceil(len(dump) / SAMPLED_EVENTS)
        taken = (pl.col("cascade").hash() % self.one_in == 0) & ~pl.col("cascade").is_in(list(dump.partial))
        events = pl.concat(
            frame.filter(taken).select("time", "kind", pl.col("cascade", "user").hash())
            for frame in dump.events
        )
        posts = (
            events.filter(POST)
            .unique("cascade", keep="first")
            .select("cascade", posted="time", author="user")
        )
        shares = events.filter(REPOST | UNREPOST).join(posts, on="cascade", maintain_order="left")
        shares = shares.filter(pl.col("user") != pl.col("author")).with_columns(
            age=pl.col("time") - pl.col("posted")
        )
        self.early = len(shares.filter(pl.col("age") < -rules.grace_ms))
        counted = REPOST.cast(pl.Int32)
        changes = shares.filter(pl.col("age") >= -rules.grace_ms).select(
            "cascade", "age", "kind", change=counted - counted.shift(fill_value=0).over("cascade", "user")
        )
        self.repeats = len(changes.filter(REPOST, change=0))
        ages_ms = {*AGES_MS, *rules.windows_ms, rules.horizon_ms}
        sizes = changes.group_by("cascade").agg(
            *(pl.col("change").filter(pl.col("age") <= age).sum().alias(str(age)) for age in ages_ms),
            ever=pl.sum("change"),
        )
        self._sizes = posts.select("cascade", "posted").join(sizes, on="cascade", how="left").fill_null(0)

    def __len__(self) -> int:
        return len(self._sizes)

    @property
    def sizes(self) -> pl.Series:
        """With all of their reposts, however late."""
        return self._sizes["ever"]

    def covered(self, horizon_ms: int) -> int:
        return len(self._covered(horizon_ms))

    def forecast(self, window_ms: int, horizon_ms: int) -> int:
        """How many cascades get a forecast at this window, and reach their horizon."""
        return len(self._covered(horizon_ms).filter(pl.col(str(window_ms)) >= self._least))

    def seen(self, window_ms: int, horizon_ms: int) -> float | None:
        """The median share of the final size, among the cascades that become large enough to forecast."""
        return self._share(self._covered(horizon_ms), str(window_ms), str(horizon_ms))

    def suggest(self) -> tuple[tuple[int, ...], int] | None:
        """Windows, and the first horizon that sees nearly all, unless that leaves most cascades uncovered."""
        horizon_ms = None
        for age in AGES_MS[1:]:
            if 2 * self.covered(age) < len(self):
                break
            horizon_ms = age
            if (self._share(self._covered(age), str(age), "ever") or 0) >= HORIZON_SEES:
                break
        if horizon_ms is None:
            return None
        useful = (age for age in AGES_MS if age < horizon_ms and self.forecast(age, horizon_ms))
        seen = {age: self.seen(age, horizon_ms) or 0 for age in useful}
        windows_ms = {min(seen, key=lambda age: abs(seen[age] - aim)) for aim in WINDOWS_SEE if seen}
        return (tuple(sorted(windows_ms)), horizon_ms) if windows_ms else None

    def _covered(self, horizon_ms: int) -> pl.DataFrame:
        return self._sizes.filter(pl.col("posted") + horizon_ms <= self._end)

    def _share(self, sizes: pl.DataFrame, part: str, whole: str) -> float | None:
        large = sizes.filter(pl.col(whole) >= self._least)
        share: float | None = large.select((pl.col(part) / pl.col(whole)).median()).item()
        return share
