"""What the trainer and the server ask of a neural baseline."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from peg_core.model import Cascades
from streamproc.arrays import Mask
from streamproc.models.baselines.neural.users import Embedding, Users
from streamproc.models.interface import Observation
from streamproc.models.peg import inputs
from streamproc.state.network import Network

BATCH = 32


class Scene(Protocol):
    """All that a net reads of one observation. It stays true when the network changes."""

    @property
    def users(self) -> Users: ...

    @property
    def work(self) -> float:
        """Its share of a training step, in rough CPU seconds."""


S = TypeVar("S", bound=Scene)
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Example(Generic[S]):
    scene: S
    window_s: float
    observed: float
    final: float = np.nan
    reposted: Mask = field(default_factory=lambda: np.zeros(0, np.bool_))  # [users], by the horizon


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + BATCH] for start in range(0, len(items), BATCH))


class Net(nn.Module, ABC, Generic[S]):
    def __init__(self, windows_s: tuple[float, ...], words: list[str]) -> None:
        super().__init__()
        self.windows_s, self.words = windows_s, words
        self.embedding = Embedding()

    @staticmethod
    @abstractmethod
    def read(observation: Observation, network: Network) -> S: ...

    @staticmethod
    def choose_words(scenes: Sequence[S]) -> list[str]:
        return []

    def pretrain(self, scenes: Sequence[S]) -> None:
        """Learn what needs no labels."""
        self.embedding.choose_regulars(each.users for each in scenes)

    def digest(self, scenes: Sequence[S]) -> Sequence[S]:
        """Work out, once, what depends only on the pretrained weights."""
        return scenes

    @abstractmethod
    def calibrate(self, training: Sequence[Example[S]], validation: Sequence[Example[S]]) -> None:
        """Make the first forecasts sane."""

    @abstractmethod
    def sizes(self, examples: Sequence[Example[S]]) -> Tensor: ...

    @abstractmethod
    def error(self, sizes: Tensor, examples: Sequence[Example[S]]) -> Tensor:
        """The measure that the net's paper fits it for."""

    def loss(self, examples: Sequence[Example[S]]) -> Tensor:
        return self.error(self.sizes(examples), examples)

    def cascades(self, examples: Sequence[Example[S]]) -> Cascades:
        """Their windows and sizes, with no topics."""
        window_s, observed = np.array([(each.window_s, each.observed) for each in examples], np.float64).T
        return inputs.cascades(self.floats(np.zeros((len(examples), 0))), window_s, observed, self.windows_s)

    def floats(self, values: Sequence[float] | NDArray[Any]) -> Tensor:
        """As a tensor of the weights' type, on their device."""
        return torch.as_tensor(np.asarray(values)).to(self.embedding.own)
