"""Dense features that stay where they are, on disk if they are memory-mapped."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from graph_reg.graph.features import DenseFeatures, Features

_CHUNK_CELLS = 2**22


def shared_tensor(values: Any) -> Tensor:
    """A tensor on the host that shares the memory of an array, a read-only memory map included."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.as_tensor(values).detach().cpu()


def row_chunks(x: Tensor) -> tuple[Tensor, ...]:
    """Views of a large matrix that are small enough to copy."""
    return x.split(max(1, _CHUNK_CELLS // max(1, x.shape[1])))


def rows_with(test: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """For each row of a large matrix, whether some cell passes a test."""
    return torch.cat([test(chunk).any(dim=1) for chunk in row_chunks(x)])


class LazyFeatures(Features):
    """Rows are scaled when they are asked for, so no copy of the whole matrix is made.

    Any `further` columns, which are scaled already, follow those of `raw`.
    """

    def __init__(
        self, raw: Tensor, scale: Callable[[Tensor], Tensor], further: Tensor | None = None
    ) -> None:
        self.raw = raw
        self.scale = scale
        self.further = torch.empty(len(raw), 0, device=raw.device) if further is None else further
        self.shape = (len(raw), raw.shape[1] + self.further.shape[1])

    def _rows(self, raw: Tensor, further: Tensor) -> Tensor:
        return torch.cat([self.scale(raw), further], dim=1) if further.shape[1] else self.scale(raw)

    def _chunks(self) -> Iterator[Tensor]:
        chunks = row_chunks(self.raw)
        return map(self._rows, chunks, self.further.split(list(map(len, chunks))))

    def __matmul__(self, weight: Tensor) -> Tensor:
        return torch.cat([chunk @ weight for chunk in self._chunks()])

    def select_rows(self, nodes: Tensor) -> Features:
        return DenseFeatures(self._rows(self.raw.index_select(0, nodes), self.further[nodes]))

    def to_dense(self) -> Tensor:
        return torch.cat(list(self._chunks()))

    def dropout(self, rate: float, generator: torch.Generator | None = None) -> Features:
        return DenseFeatures(self.to_dense()).dropout(rate, generator) if rate else self

    def scale_rows(self, factors: Tensor) -> Features:
        return DenseFeatures(self.to_dense()).scale_rows(factors)

    def to(self, device: torch.device) -> Features:
        return DenseFeatures(self.to_dense().to(device))
