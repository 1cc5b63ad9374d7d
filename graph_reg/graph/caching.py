"""Caching of derived tensors."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import torch

T = TypeVar("T")


def cached(method: Callable[[Any], T]) -> "cached_property[T]":
    """A cached property that a training step can use even if inference mode computed it first."""

    def compute(self: Any) -> T:
        if not torch.is_inference_mode_enabled():
            return method(self)
        with torch.inference_mode(False):
            return method(self)

    compute.__doc__ = method.__doc__
    return cached_property(compute)
