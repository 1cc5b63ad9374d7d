"""Results that a run needs in every step."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch

T = TypeVar("T")
# Training and evaluation may each hold their own copy of the graph.
_SIZE = 4


class Memo:
    """`memo(compute, *inputs)` is `compute(*inputs)` without gradients, and is done once."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def __call__(self, compute: Callable[..., T], *inputs: Hashable) -> T:
        key = (compute, *inputs)
        if key not in self._results:
            with torch.no_grad():
                self._results[key] = compute(*inputs)
            self._results = dict(list(self._results.items())[-_SIZE:])
        return self._results[key]

    def __reduce__(self) -> tuple[type, tuple]:
        return Memo, ()  # A copy of a module has other weights in time.

    def clear(self) -> None:
        self._results = {}
