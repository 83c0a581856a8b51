"""The numbers that the stages run by."""

from dataclasses import dataclass
from typing import Self

from streamproc.durations import parse_ms, spell
from streamproc.errors import Mistake
from streamproc.settings import Settings

WINDOWS_MS = tuple(map(parse_ms, ["10m", "30m", "90m", "3h"]))
HORIZON_MS = parse_ms("24h")
HOT_SIZE = 100


@dataclass(frozen=True)
class Rules:
    windows_ms: tuple[int, ...]
    horizon_ms: int
    hot_size: int
    min_observed: int
    alert_probability: float
    grace_ms: int
    user_ttl_ms: int

    def __post_init__(self) -> None:
        if self.windows_ms[0] == 0:
            raise Mistake("a window must be longer than 0s")
        if self.windows_ms[-1] >= self.horizon_ms:
            window, horizon = spell(self.windows_ms[-1]), spell(self.horizon_ms)
            raise Mistake(f"the window {window} must be shorter than the horizon {horizon}")

    @classmethod
    def of(
        cls,
        settings: Settings,
        windows_ms: tuple[int, ...] = WINDOWS_MS,
        horizon_ms: int = HORIZON_MS,
        hot_size: int = HOT_SIZE,
    ) -> Self:
        """The settings, and where they are silent what a model brings."""
        return cls(
            windows_ms=settings.windows or windows_ms,
            horizon_ms=horizon_ms if settings.horizon is None else settings.horizon,
            hot_size=settings.hot_size or hot_size,
            min_observed=settings.min_observed,
            alert_probability=settings.alert_probability,
            grace_ms=settings.grace,
            user_ttl_ms=settings.user_ttl,
        )
