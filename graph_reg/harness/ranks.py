"""Sharing work among processes."""

from collections.abc import Callable

from lightning.pytorch.strategies import Strategy
from torch import Tensor, nn


def shared_among_ranks(
    compute: Callable[[Tensor], Tensor], nodes: Tensor, strategy: Strategy
) -> Tensor:
    """`compute(nodes)` on every rank, with each node computed by just one."""
    ranks, rank = getattr(strategy, "world_size", 1), getattr(strategy, "global_rank", 0)
    if ranks == 1 or len(nodes) < ranks:
        return compute(nodes)
    own = compute(nodes[rank::ranks])
    outputs = own.new_zeros(len(nodes), own.shape[1])
    outputs[rank::ranks] = own
    return strategy.reduce(outputs, reduce_op="sum")


def average_gradients(module: nn.Module, strategy: Strategy) -> None:
    """What DDP does by itself, for a backward pass outside `training_step`."""
    for parameter in module.parameters() if getattr(strategy, "world_size", 1) > 1 else ():
        if parameter.grad is not None:
            parameter.grad = strategy.reduce(parameter.grad, reduce_op="mean")
