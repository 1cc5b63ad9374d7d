"""Results that a run needs in every step."""

import inspect
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")


class Memo:
    """`memo(compute, *inputs)` is `compute(*inputs)` without gradients, and is done once.

    A result is kept for as long as its inputs exist, so those of sampled batches do not pile up.
    """

    def __init__(self) -> None:
        self._results: dict[tuple, tuple[Any, list[weakref.ref]]] = {}

    def __call__(self, compute: Callable[..., T], *inputs: Hashable) -> T:
        # A bound method is a new object each time that it is looked up.
        called = [compute.__self__, compute.__func__] if inspect.ismethod(compute) else [compute]
        parts = [*called, *inputs]
        key = tuple(
            (id(part),) if _goes_by_identity(part) else (type(part), part) for part in parts
        )
        if key not in self._results:
            with torch.no_grad():
                result = compute(*inputs)

            def forget(_: object) -> None:
                self._results.pop(key, None)

            watchers = [weakref.ref(part, forget) for part in parts if _goes_by_identity(part)]
            self._results[key] = result, watchers
        return self._results[key][0]

    def __reduce__(self) -> tuple[type, tuple]:
        return Memo, ()  # A copy of a module has other weights in time.

    def clear(self) -> None:
        self._results.clear()


def _goes_by_identity(value: object) -> bool:
    """Whether it is an object such as a batch, and not a value such as a number."""
    kind = type(value)
    return kind.__hash__ in (object.__hash__, Tensor.__hash__) and kind.__weakrefoffset__ != 0
