"""Sparse sums in torch, over indices that NumPy holds."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from peg_core.arrays import Ints, Rows, offsets
from peg_core.reach import Step


def beside(tensor: Tensor, array: NDArray[Any]) -> Tensor:
    """The array as a tensor on this tensor's device."""
    return torch.from_numpy(array).to(tensor.device)


def take(table: Tensor, rows: Rows | Ints) -> Tensor:
    return table.index_select(0, beside(table, rows))


def sum_rows(table: Tensor, rows: Rows, sizes: Ints, weights: Tensor | None = None) -> Tensor:
    """For each run of `rows`, the weighted sum of those rows of the table: [runs, columns]."""
    bounds = beside(table, offsets(sizes)).int()
    return F.embedding_bag(
        beside(table, rows), table, bounds, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


def sum_by(values: Tensor, groups: Rows, count: int) -> Tensor:
    """The sum of the values in each of `count` groups."""
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, beside(values, groups), values)


def push(values: Tensor, step: Step) -> Tensor:
    """For each target, the sum of its sources' values: [sources, columns] -> [targets, columns]."""
    pushed: Tensor = _Push.apply(values, step)
    return pushed


class _Push(torch.autograd.Function):
    """The gradient is the same sum along the reversed edges, which the step lists already."""

    @staticmethod
    def forward(context: Any, values: Tensor, step: Step) -> Tensor:
        context.step = step
        return sum_rows(values.detach(), step.sources, step.fan_in)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return sum_rows(gradient.contiguous(), context.step.targets, context.step.fan_out), None
