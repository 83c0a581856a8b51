"""Everything that the stages count."""

from enum import StrEnum, auto


class Metric(StrEnum):
    EVENTS = auto()
    REJECTED = auto()
    LATE_EVENTS = auto()  # came after the grace
    EXPIRED_POSTS = auto()  # came after their own horizon
    ORPHAN_REPOSTS = auto()  # of a post never seen, deleted or past its horizon
    FORECASTS = auto()
    NULL_FORECASTS = auto()  # supercritical
    ALERTS = auto()
    OUTCOMES = auto()
