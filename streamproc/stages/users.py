"""The cascades stage's events that concern no cascade: follows, unfollows and forgets."""

from hashlib import sha256

import numpy as np
import polars as pl

from streamproc.arrays import Mask
from streamproc.messages.columns import of_events
from streamproc.messages.events import Event, Kind
from streamproc.stages import news
from streamproc.stages.stage import Context
from streamproc.state.retractions import Retractions


class Users:
    """Drops what a retraction has overruled.

    A follow comes before the retractions of its millisecond, so only earlier batches can overrule it.
    """

    def __init__(self, context: Context, forgotten: Retractions) -> None:
        self._context, self._forgotten = context, forgotten
        self._unfollowed = Retractions(context.store, "unfollowed")
        # By digest: a repeat must spare a user who is back.
        self._erased = Retractions(context.store, "erased")

    def process(self, events: pl.DataFrame, began: int) -> tuple[list[pl.DataFrame], Mask]:
        """The news, and which events go on to the cascades."""
        kinds, told = events["kind"].to_numpy(), []
        follows, unfollows, forgets = (kinds == kind for kind in (Kind.FOLLOW, Kind.UNFOLLOW, Kind.FORGET))
        if follows.any():
            told.append(news.of_users(self._follows(events.filter(follows)), began))
        if unfollows.any():
            told.append(news.of_users(self._unfollows(events.filter(unfollows)), began))
        passed = ~follows & ~unfollows
        if forgets.any():
            fresh = events.filter(forgets).select("time", "user").rows()
            passed[forgets] = [self._erased.add(time, _digest(user)) for time, user in fresh]
            told.append(self._forgets(events.filter(forgets & passed), began))
        return told, passed

    def expire(self, settled: int) -> None:
        rules = self._context.rules
        for retractions in self._unfollowed, self._forgotten:
            retractions.expire(settled - rules.horizon_ms)
        self._erased.expire(settled - max(rules.horizon_ms, rules.user_ttl_ms))

    def _follows(self, follows: pl.DataFrame) -> pl.DataFrame:
        follows = follows.unique(["time", "user", "other"])
        for retractions, key in (
            (self._unfollowed, ["user", "other"]),
            (self._forgotten, ["user"]),
            (self._forgotten, ["other"]),
        ):
            if retractions.all:
                follows = follows.filter(follows["time"].to_numpy() > retractions.times(follows[key].rows()))
        return follows

    def _unfollows(self, unfollows: pl.DataFrame) -> pl.DataFrame:
        rows = unfollows.select("time", "user", "other").rows()
        return unfollows.filter(np.array([self._unfollowed.add(*row) for row in rows]))

    def _forgets(self, forgets: pl.DataFrame, began: int) -> pl.DataFrame:
        """Every partition hears one, and the first passes it on. So must each that names the user later."""
        told: list[Event] = []
        for time, user in forgets.select("time", "user").rows():
            self._forgotten.add(time, user)
            if self._context.partition == 0 or time < began:
                told.append(Event(max(time, began), Kind.FORGET, user=user))
            if self._context.partition == 0:
                told.append(Event(time, Kind.RETRACTED, user=user))
        return news.of_users(of_events(told), began)


def _digest(user: str) -> str:
    return sha256(user.encode()).hexdigest()[:32]
