"""Node features: dense, sparse, or extended by mixtures of their own rows."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor
from torch.nn.functional import linear

from graph_reg.graph.caching import cached
from graph_reg.graph.dropout import DropoutMask, dropout, entry_keys
from graph_reg.graph.sparse import SparseMatrix


class Features(ABC):
    """An immutable matrix with a row for each node."""

    shape: tuple[int, int]

    @abstractmethod
    def __matmul__(self, weight: Tensor) -> Tensor:
        """The dense product with a matrix of shape (features, width)."""

    @abstractmethod
    def dropout(self, rate: float, generator: torch.Generator | None = None) -> "Features":
        """Zero each entry with probability `rate`, and scale the rest to keep the mean."""

    @abstractmethod
    def scale_rows(self, factors: Tensor) -> "Features":
        """Multiply each node's row by its factor."""

    @abstractmethod
    def select_rows(self, nodes: Tensor) -> "Features":
        """The features of some nodes."""

    @abstractmethod
    def to_dense(self) -> Tensor:
        """The features as a plain tensor."""

    @abstractmethod
    def to(self, device: torch.device) -> "Features":
        """The features on another device."""


class DenseFeatures(Features):
    """Features held as a plain tensor."""

    def __init__(self, values: Tensor) -> None:
        self.values = values
        self.shape = (values.shape[0], values.shape[1])

    def __matmul__(self, weight: Tensor) -> Tensor:
        # In this layout a narrow product and its gradient are up to five times faster on the CPU.
        return linear(self.values, weight.t().contiguous())

    def dropout(self, rate: float, generator: torch.Generator | None = None) -> Features:
        return DenseFeatures(dropout(self.values, rate, generator))

    def scale_rows(self, factors: Tensor) -> Features:
        return DenseFeatures(self.values * factors[:, None])

    def select_rows(self, nodes: Tensor) -> Features:
        return DenseFeatures(self.values.index_select(0, nodes))

    def to_dense(self) -> Tensor:
        return self.values

    def to(self, device: torch.device) -> Features:
        return DenseFeatures(self.values.to(device))


class SparseFeatures(Features):
    """Features of which only the non-zeros are stored, multiplied and dropped out."""

    def __init__(self, matrix: SparseMatrix) -> None:
        self.matrix = matrix
        self.shape = matrix.pattern.shape

    def __matmul__(self, weight: Tensor) -> Tensor:
        return self.matrix @ weight

    @cached
    def _keys(self) -> Tensor:
        return entry_keys(len(self.matrix.pattern), self.matrix.values.device)

    @cached
    def _transposed_keys(self) -> Tensor:
        return self._keys.index_select(0, self.matrix.pattern.transposition[1])

    def dropout(self, rate: float, generator: torch.Generator | None = None) -> Features:
        if rate == 0:
            return self
        mask, matrix = DropoutMask(rate, generator), self.matrix
        return SparseFeatures(
            SparseMatrix(
                matrix.pattern,
                mask.apply(self._keys, matrix.values),
                lambda: SparseMatrix(
                    matrix.T.pattern, mask.apply(self._transposed_keys, matrix.T.values)
                ),
            )
        )

    def scale_rows(self, factors: Tensor) -> Features:
        return SparseFeatures(self.matrix.scale_rows(factors))

    def select_rows(self, nodes: Tensor) -> Features:
        return SparseFeatures(self.matrix.select_rows(nodes))

    def to_dense(self) -> Tensor:
        return self.matrix.to_dense()

    def to(self, device: torch.device) -> Features:
        return SparseFeatures(self.matrix.to(device))


class MixedFeatures(Features):
    """The rows `mixing @ source`, left unevaluated.

    A linear layer commutes with mixing, so rows are mixed after the projection, at its small
    width. Dropout acts on the source's rows.
    """

    def __init__(self, mixing: SparseMatrix, source: Features) -> None:
        self.mixing = mixing
        self.source = source
        self.shape = (mixing.pattern.shape[0], source.shape[1])

    def __matmul__(self, weight: Tensor) -> Tensor:
        return self.mixing @ (self.source @ weight)

    def dropout(self, rate: float, generator: torch.Generator | None = None) -> Features:
        return MixedFeatures(self.mixing, self.source.dropout(rate, generator))

    def scale_rows(self, factors: Tensor) -> Features:
        return MixedFeatures(self.mixing.scale_rows(factors), self.source)

    def select_rows(self, nodes: Tensor) -> Features:
        return MixedFeatures(self.mixing.select_rows(nodes), self.source)

    def to_dense(self) -> Tensor:
        return self.mixing @ self.source.to_dense()

    def to(self, device: torch.device) -> Features:
        return MixedFeatures(self.mixing.to(device), self.source.to(device))
