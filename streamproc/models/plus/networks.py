"""A handful of small networks, trained side by side and averaged."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from streamproc.arrays import Floats

MEMBERS = 6
BATCH = 128
RATE = 0.01
DECAY = 0.1
WARM_UP = 20  # steps
LEAST_STEPS = 250
ROWS_PER_STEP = 50

Loss = Callable[[Tensor, Tensor], Tensor]
"""Given outputs [members, batch, outputs] and the rows [members, batch] that they are for."""


class Networks(NamedTuple):
    """Two hidden layers beside a linear path. Every array's first axis is the member."""

    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    last_bias: Floats
    linear: Floats

    @classmethod
    def fit(
        cls, inputs: Floats, loss: Loss, start: Floats, hidden: int, seed: int, weights: Floats | None = None
    ) -> Self:
        """`inputs` [rows, width] are standardised, and `start` [outputs] is a first guess."""
        rng = np.random.default_rng(seed)
        width, outputs = inputs.shape[1], len(start)

        def drawn(rows: int, columns: int, scale: float) -> Floats:
            return rng.normal(0, scale / rows**0.5, (MEMBERS, rows, columns))

        untrained = cls(
            first=drawn(width, hidden, 0.3),
            first_bias=drawn(1, hidden, 0),
            second=drawn(hidden, hidden, 1),
            second_bias=drawn(1, hidden, 0),
            last=drawn(hidden, outputs, 0.3),
            last_bias=drawn(1, outputs, 0) + start,
            linear=drawn(width, outputs, 0),
        )
        layers = [torch.tensor(array, dtype=torch.float32, requires_grad=True) for array in untrained]
        optimiser = torch.optim.AdamW(layers, weight_decay=DECAY, fused=True)
        table = torch.tensor(inputs, dtype=torch.float32)
        steps = max(LEAST_STEPS, len(inputs) // ROWS_PER_STEP)
        chances = None if weights is None else weights / weights.sum()
        batches = rng.choice(len(inputs), (steps, MEMBERS, BATCH), p=chances)
        for step, rows in enumerate(torch.from_numpy(batches)):
            optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / WARM_UP, 1 - step / steps)
            optimiser.zero_grad()
            loss(_forward(table[rows], *layers), rows).backward()
            optimiser.step()
        return cls._make(layer.detach().double().numpy() for layer in layers)

    def __call__(self, inputs: Floats) -> Floats:
        """[rows, width] -> [rows, outputs], in float64 so that the batch's size can't show."""
        return _forward(torch.from_numpy(inputs), *map(torch.from_numpy, self)).mean(0).numpy()


def _forward(inputs: Tensor, *layers: Tensor) -> Tensor:
    first, first_bias, second, second_bias, last, last_bias, linear = layers
    hidden = F.silu(F.silu(inputs @ first + first_bias) @ second + second_bias)
    return hidden @ last + last_bias + inputs @ linear
