"""Chooses where torch runs."""

import torch

from streamproc.errors import Mistake


def choose(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise Mistake(f"device {name!r} isn't available here: use auto or cpu") from error
