"""Counts the cascades that have reposts and no post, in a few bytes for each."""

import polars as pl

from streamproc.messages.events import Kind


class Census:
    def __init__(self) -> None:
        self._posted, self._reposted = pl.Series(dtype=pl.UInt64), pl.Series(dtype=pl.UInt64)
        self._distinct = 0

    def count(self, events: pl.DataFrame) -> pl.DataFrame:
        """Passes the events on."""
        cascades = events["cascade"].hash()
        self._posted.append(cascades.filter(events["kind"] == Kind.POST.value))
        self._reposted.append(cascades.filter(events["kind"] == Kind.REPOST.value))
        if len(self._reposted) > 4 * self._distinct + 1_000_000:
            self._reposted = self._reposted.unique()
            self._distinct = len(self._reposted)
        return events

    def postless(self) -> int:
        return int((~self._reposted.unique().is_in(self._posted.implode())).sum())
