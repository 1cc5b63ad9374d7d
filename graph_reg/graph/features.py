"""Node features, dense or sparse."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear

from graph_reg.graph.dropout import DropoutMask, dropout, entry_keys
from graph_reg.graph.sparse import Pattern, SparseMatrix, cached


class Features(ABC):
    """An immutable matrix with a row for each node.

    Its `shape` is (nodes, features).

    Example:
        >>> (data.features.dropout(0.5) @ torch.ones(64, 8)).shape
        torch.Size([1797, 8])
    """

    shape: tuple[int, int]

    @property
    def stored(self) -> int:
        """How many values it holds."""
        return self.shape[0] * self.shape[1]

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

    def row_totals(self, groups: Pattern) -> Tensor:
        """For each row of `groups`, the dense sum of the rows of the nodes that it lists."""
        members = Pattern(groups.rows, groups.columns.int(), groups.shape)
        ones = torch.ones(len(groups), device=groups.rows.device)
        return SparseMatrix(members, ones) @ self.to_dense()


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
        self._raised: dict[float, SparseMatrix] = {}

    def __matmul__(self, weight: Tensor) -> Tensor:
        return self.matrix @ weight

    @property
    def stored(self) -> int:
        return len(self.matrix.pattern)

    @cached
    def _keys(self) -> Tensor:
        return entry_keys(len(self.matrix.pattern), self.matrix.values.device)

    @cached
    def _transposed_keys(self) -> Tensor:
        return self._keys.index_select(0, self.matrix.pattern.transposition[1])

    def dropout(self, rate: float, generator: torch.Generator | None = None) -> Features:
        if rate == 0:
            return self
        if rate not in self._raised:
            with torch.inference_mode(False):
                values = self.matrix.values * (1 / (1 - rate))
            self._raised = {rate: SparseMatrix(self.matrix.pattern, values)}
        mask, matrix = DropoutMask(rate, generator), self._raised[rate]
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

    def row_totals(self, groups: Pattern) -> Tensor:
        rows = self.matrix.select_rows(groups.columns)
        owners = groups.rows.index_select(0, rows.pattern.rows)
        shape = (groups.shape[0], self.shape[1])
        return SparseMatrix(Pattern(owners, rows.pattern.columns, shape), rows.values).to_dense()

    def to(self, device: torch.device) -> Features:
        return SparseFeatures(self.matrix.to(device))


def as_array(features: Features) -> Any:
    """As NumPy, SciPy and scikit-learn take them."""
    if isinstance(features, SparseFeatures):
        return features.matrix.to_scipy()
    return features.to_dense().numpy()


def stacked(first: Features, few: Features) -> Features:
    """The rows of both, in the layout of the first."""
    if not isinstance(first, SparseFeatures):
        return DenseFeatures(torch.cat([first.to_dense(), few.to_dense()]))
    pattern, further = first.matrix.pattern, few.to_dense().to_sparse_coo()
    rows, columns = further.indices().int()
    shape = first.shape[0] + few.shape[0], first.shape[1]
    rows, columns = (
        torch.cat([pattern.rows, rows + first.shape[0]]),
        torch.cat([pattern.columns, columns]),
    )
    values = torch.cat([first.matrix.values, further.values()])
    return SparseFeatures(SparseMatrix(Pattern(rows, columns, shape), values))
