"""The public messages that the service writes, as JSON."""

import base64
from typing import Literal, Self

from msgspec import Struct

RAW_BYTES_KEPT = 64 * 1024


class Forecast(Struct):
    cascade_id: str
    time: float
    window_s: float
    observed_size: int
    predicted_size: float | None
    low: float | None
    high: float | None
    hot_probability: float
    model: str


class Alert(Forecast):
    alert_id: str
    trigger: Literal["forecast", "observed"]
    user_id: str | None
    text: str | None
    topic_words: list[str]
    pace: float | None
    """The observed size as a multiple of the usual size at this age."""
    key_reposters: list[str]
    likely_next: list[str]


class Outcome(Struct):
    cascade_id: str
    time: float
    final_size: int
    hot: bool
    alerted: bool
    forecasts: list[Forecast]


class DeadLetter(Struct):
    reason: str
    source: dict[str, str | int]
    """The topic, partition and offset, or the file and line."""
    size: int
    raw_base64: str

    @classmethod
    def of(cls, raw: bytes, reason: str, **source: str | int) -> Self:
        return cls(reason, source, len(raw), base64.b64encode(raw[:RAW_BYTES_KEPT]).decode())
