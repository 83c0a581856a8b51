"""The settings file that `tune` writes, and that `train` and `evaluate` read."""

from pathlib import Path

import msgspec

from streamproc.errors import Mistake
from streamproc.models.interface import Tuning


def save(path: Path, tuning: Tuning) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(tuning)))


def load(path: Path) -> Tuning:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Tuning)
    except ValueError as error:
        raise Mistake(f"{path} holds no tuned settings: {error}") from None
