"""The small vocabulary that all models share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from peg_core.shape import Shape
from streamproc.arrays import Floats, Ints, Mask
from streamproc.state.network import Network

Progress = Callable[[float], None]
"""Told the share of a long job that is done, from 0 to 1."""


@dataclass(frozen=True, slots=True)
class Observation:
    """A cascade at the close of a window. Its sharers are the author, then the reposters in time order."""

    cascade_id: str
    text: str
    posted_s: float
    window_s: float
    users: list[str]  # [sharers], "" for a forgotten user
    ages_s: Floats  # [sharers]
    followers: Floats  # [sharers], NaN where the event gave none
    parents: Ints  # [sharers], whom each reposted from as an index into the sharers, or -1 if unknown
    records: Floats  # [sharers, fields], their track records at this moment

    @property
    def size(self) -> int:
        return len(self.users) - 1

    @property
    def has_followers(self) -> bool:
        return bool((self.followers > 0).any())


class Prediction(NamedTuple):
    """Final sizes, one for each observation. An infinite size means a supercritical cascade."""

    size: Floats
    low: Floats
    high: Floats
    hot_probability: Floats


@dataclass(frozen=True)
class Insight:
    """What a model adds to an alert. Left empty, the topic's words are the post's own."""

    topic_words: list[str] = field(default_factory=list)
    likely_next: list[str] = field(default_factory=list)


class Model(ABC):
    """A forecast never depends on which other observations share its batch."""

    @abstractmethod
    def predict(self, observations: Sequence[Observation], network: Network, hot_size: int) -> Prediction: ...

    def explain(self, observations: Sequence[Observation], network: Network) -> list[Insight]:
        """Called only for the cascades that alert."""
        return [Insight() for _ in observations]

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was learned as JSON, text or safetensors: loading must run no code."""


class Tuning(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings of the paper's PEG that `tune` searches."""

    topics: Annotated[int, Meta(ge=2, le=256)] = Shape.topics  # K
    layers: Annotated[int, Meta(ge=1, le=8)] = Shape.layers  # L
    session: Annotated[int, Meta(ge=1)] = Shape.session  # tau
    topic_weight: Annotated[float, Meta(ge=0)] = 0.1  # lambda
    learning_rate: Annotated[float, Meta(gt=0)] = 1e-3


@dataclass(frozen=True)
class Plan:
    """What a model is trained for."""

    windows_s: tuple[float, ...]
    horizon_s: float
    device: str = "cpu"  # "auto", or a torch device
    seed: int = 0
    tuning: Tuning = field(default_factory=Tuning)
    min_observed: int = 1  # the smallest size that gets a forecast


@dataclass(frozen=True)
class Labels:
    """What became of the observations that a trainer watched, in the order in which it watched them."""

    cascade: Ints  # cascades are numbered in the order of posting
    window_s: Floats
    observed: Floats
    final: Floats  # NaN where the dump doesn't cover the horizon
    training: Mask  # the older cascades that have a final size
    validation: Mask  # the newest ones
    reposters: Mapping[int, list[str]]  # each cascade's, at its horizon


class Trainer(ABC):
    """Watches a replay through the stages that will serve the model, then fits it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @property
    def ages_s(self) -> tuple[float, ...]:
        """The ages at which to observe each cascade: the plan's windows, and any more that help."""
        return self.plan.windows_s

    @property
    def least_observed(self) -> int:
        """The size from which to observe each cascade: the plan's, or a smaller one if that helps."""
        return self.plan.min_observed

    @abstractmethod
    def watch(self, observations: Sequence[Observation], network: Network) -> None:
        """Keep what is needed of these observations. The network changes after the call."""

    @abstractmethod
    def fit(self, labels: Labels, progress: Progress) -> Model: ...
