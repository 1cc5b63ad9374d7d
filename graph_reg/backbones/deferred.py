"""Sparse features for layers that expect a dense tensor."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from graph_reg.graph import Features


class DeferredTensor(Tensor):
    """Stands for features. A linear layer takes their own product; all else makes them dense."""

    features: Features

    @classmethod
    def of(cls, features: Features, device: torch.device) -> Tensor:
        deferred = torch.full((), torch.nan, device=device).expand(features.shape).as_subclass(cls)
        deferred.features = features
        return deferred

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in (Tensor.dim, Tensor.size):
            return super().__torch_function__(function, types, args, kwargs)
        if function is linear:
            return _linear(*args, **kwargs)
        return function(*_evaluated(args), **{key: _evaluated(kwargs[key]) for key in kwargs})


def _linear(x: DeferredTensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = x.features @ weight.t()
    return product if bias is None else product + bias


def _evaluated(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_evaluated, value))
    return value.features.to_dense() if isinstance(value, DeferredTensor) else value
