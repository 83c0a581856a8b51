"""The public messages that the service writes, as JSON."""

import base64
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct

RAW_BYTES_KEPT = 64 * 1024


class Estimate(Struct):
    """A cascade's size at some age, and where it is heading."""

    cascade_id: str
    time: Annotated[float, Meta(description="The post's time plus the window, in Unix seconds.")]
    window_s: Annotated[float, Meta(description="The cascade's age.")]
    observed_size: Annotated[int, Meta(description="Its reposters so far.")]
    predicted_size: Annotated[float | None, Meta(description="The median of its final size.")]
    low: Annotated[float | None, Meta(description="The 10% quantile of its final size.")]
    high: Annotated[float | None, Meta(description="The 90% quantile of its final size.")]
    hot_probability: Annotated[float, Meta(ge=0, le=1, description="That it reaches the hot size.")]
    model: str


class Forecast(Estimate):
    """A cascade reached a window."""

    user_id: Annotated[str | None, Meta(description="The author, unless forgotten.")]
    text: Annotated[str | None, Meta(description="The post, as its author wrote it.")]


class Alert(Forecast):
    """A cascade is likely to be hot, or is already. It has one alert at most."""

    alert_id: Annotated[str, Meta(description="The same on every run.")]
    trigger: Literal["forecast", "observed"]
    topic_words: list[str]
    pace: Annotated[float | None, Meta(description="The size as a multiple of the usual size at this age.")]
    key_reposters: Annotated[list[str], Meta(description="Those who drew the most reposts.")]
    likely_next: Annotated[list[str], Meta(description="The users most likely to repost next.")]
    url: Annotated[str | None, Meta(description="Where to see the post, if it is on Bluesky.")] = None


class Outcome(Struct):
    """A cascade that had a forecast reached its horizon."""

    cascade_id: str
    time: Annotated[float, Meta(description="The post's time plus the horizon, in Unix seconds.")]
    final_size: int
    hot: bool
    alerted: bool
    forecasts: list[Estimate]


class Retraction(Struct):
    """A post was deleted or a user forgotten: erase what you hold of them."""

    type: Literal["delete", "forget"]
    time: Annotated[float, Meta(description="It covers posts made up to this time, in Unix seconds.")]
    cascade_id: Annotated[str | None, Meta(description="The deleted post.")]
    user_id: Annotated[str | None, Meta(description="The forgotten user.")]


class DeadLetter(Struct):
    """An input message was rejected."""

    reason: str
    source: Annotated[
        dict[str, str | int], Meta(description="Topic, partition and offset, or file and line.")
    ]
    size: Annotated[int, Meta(description="Of the whole message, in bytes.")]
    raw_base64: Annotated[str, Meta(description="Its first 64 KB.")]

    @classmethod
    def of(cls, raw: bytes, reason: str, **source: str | int) -> Self:
        return cls(reason, source, len(raw), base64.b64encode(raw[:RAW_BYTES_KEPT]).decode())
