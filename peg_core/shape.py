"""The sizes of a PEG, and the paper's variants."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Shape:
    """The defaults are the paper's."""

    long_term: Literal["asvd", "bilstm"] | None = "asvd"
    words: int = 1074  # |V|
    topics: int = 4  # K
    topic_state: int = 32  # d_phi
    preference: int = 32  # d_L and d_S
    session: int = 10  # tau
    layers: int = 2  # L
    windows: int = 1  # how many observation windows one model serves
    short_term: bool = True
    topic_model: bool = True  # without one, a text is a learned projection of its words

    @property
    def embedding(self) -> int:
        """d_g, written d in tensor shapes."""
        return 2 * self.preference


SHAPES = {
    "pega": Shape("asvd"),
    "pegl": Shape("bilstm"),
    "peg-t": Shape("bilstm", topic_model=False),
    "peg-s": Shape("bilstm", short_term=False),
    "peg-l": Shape(None),
    "peg-d": Shape(None, short_term=False),
}
