"""A compressed-row matrix whose product with a dense one is fast in both directions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import scipy.sparse
import torch
from torch import Tensor

from graph_reg.graph.ordering import by_column, sorted_pairs, true_positions

T = TypeVar("T")
_CHUNK_ELEMENTS = 2**18


def cached(method: Callable[[Any], T]) -> "cached_property[T]":
    """A cached property that a training step can use even if inference mode computed it first."""

    def compute(self: Any) -> T:
        if not torch.is_inference_mode_enabled():
            return method(self)
        with torch.inference_mode(False):
            return method(self)

    compute.__doc__ = method.__doc__
    return cached_property(compute)


class Pattern:
    """Where a sparse matrix has entries: int32 `rows`, in ascending order, and `columns`."""

    def __init__(self, rows: Tensor, columns: Tensor, shape: tuple[int, int]) -> None:
        self.rows = rows
        self.columns = columns
        self.shape = shape

    def __len__(self) -> int:
        return len(self.columns)

    @cached
    def counts(self) -> Tensor:
        """The number of entries in each row."""
        if torch.compiler.is_exporting():  # The length of bincount's result depends on the values.
            return self.rows.new_zeros(self.shape[0]).index_add(0, self.rows, self.rows * 0 + 1)
        return torch.bincount(self.rows, minlength=self.shape[0]).int()

    @cached
    def offsets(self) -> Tensor:
        """Row i's entries are `offsets[i]` to `offsets[i + 1]`."""
        return torch.cat([self.counts.new_zeros(1), self.counts.cumsum(0, dtype=torch.int32)])

    @cached
    def transposition(self) -> "tuple[Pattern, Tensor]":
        """The transposed pattern, and where each of its entries is in this one."""
        rows, columns, order = by_column(self.offsets, self.rows, self.columns, self.shape)
        return Pattern(rows, columns, self.shape[::-1]), order

    @cached
    def flipped(self) -> "Pattern":
        """The transposed pattern alone, which takes half as long."""
        return Pattern(*sorted_pairs(self.columns, self.rows, max(self.shape)), self.shape[::-1])

    def select_entries(self, keep: Tensor) -> "Pattern":
        """The pattern of the entries that a boolean vector marks."""
        kept = true_positions(keep)
        return Pattern(
            self.rows.index_select(0, kept), self.columns.index_select(0, kept), self.shape
        )

    def entries_of_rows(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """For all entries of `rows`, in that order: the index into `rows`, and the position."""
        counts = self.counts.index_select(0, rows)
        owners = torch.repeat_interleave(counts)
        shifts = self.offsets.index_select(0, rows) - (counts.cumsum(0) - counts)
        places = torch.arange(len(owners), device=rows.device)
        return owners, places.add_(shifts.index_select(0, owners))

    def select_rows(self, rows: Tensor) -> "Pattern":
        """The pattern whose row i is this one's row `rows[i]`."""
        owners, entries = self.entries_of_rows(rows)
        return Pattern(owners, self.columns.index_select(0, entries), (len(rows), self.shape[1]))

    def to(self, device: torch.device) -> "Pattern":
        return Pattern(self.rows.to(device), self.columns.to(device), self.shape)


class SparseMatrix:
    """An immutable sparse matrix. `matrix @ dense` is differentiable in `values` and in `dense`.

    Args:
        pattern: Where the entries are.
        values: One value for each entry.
        transpose: Computes the transpose, for a caller that knows a faster way than reordering.
    """

    def __init__(
        self,
        pattern: Pattern,
        values: Tensor,
        transpose: "Callable[[], SparseMatrix] | None" = None,
    ) -> None:
        self.pattern = pattern
        self.values = values
        self._transpose = transpose

    @cached
    def T(self) -> "SparseMatrix":
        """The transpose."""
        if self._transpose is not None:
            return self._transpose()
        pattern, order = self.pattern.transposition
        return SparseMatrix(pattern, self.values.index_select(0, order))

    def __matmul__(self, dense: Tensor) -> Tensor:
        if torch.is_grad_enabled() and (dense.requires_grad or self.values.requires_grad):
            return _Product.apply(self.values, dense, self)
        # embedding_bag beats torch's CSR product, and needs no MKL. Mode 0 is the sum.
        rows, columns, offsets = (
            dense.detach().contiguous(),
            self.pattern.columns,
            self.pattern.offsets,
        )
        weights = self.values.detach()
        return torch.embedding_bag(rows, columns, offsets, False, 0, False, weights, True)[0]

    def row_sums(self) -> Tensor:
        if not self.values.requires_grad:
            return (self @ self.values.new_ones(self.pattern.shape[1], 1))[:, 0]
        return self.values.new_zeros(self.pattern.shape[0]).index_add(
            0, self.pattern.rows, self.values
        )

    def select_rows(self, rows: Tensor) -> "SparseMatrix":
        """The matrix whose row i is this one's row `rows[i]`."""
        owners, entries = self.pattern.entries_of_rows(rows)
        shape = (len(rows), self.pattern.shape[1])
        pattern = Pattern(owners, self.pattern.columns.index_select(0, entries), shape)
        return SparseMatrix(pattern, self.values.index_select(0, entries))

    def scale_rows(self, factors: Tensor) -> "SparseMatrix":
        return SparseMatrix(self.pattern, self.values * factors.index_select(0, self.pattern.rows))

    def to(self, device: torch.device) -> "SparseMatrix":
        return SparseMatrix(self.pattern.to(device), self.values.to(device))

    def to_scipy(self) -> scipy.sparse.csr_array:
        arrays = self.values, self.pattern.columns.int(), self.pattern.offsets
        return scipy.sparse.csr_array(tuple(each.numpy() for each in arrays), self.pattern.shape)

    def to_dense(self) -> Tensor:
        positions = (self.pattern.rows.long(), self.pattern.columns.long())
        zeros = self.values.new_zeros(self.pattern.shape)
        return zeros.index_put_(positions, self.values, accumulate=True)


class _Product(torch.autograd.Function):
    """Sparse times dense. Torch's own backward pass would sort the entries on every call."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, dense: Tensor, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        if values.requires_grad:
            ctx.save_for_backward(dense)
        return matrix @ dense

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        of_values = of_dense = None
        if ctx.needs_input_grad[0]:
            of_values = _entry_products(ctx.matrix.pattern, upstream, *ctx.saved_tensors)
        if ctx.needs_input_grad[1]:
            of_dense = ctx.matrix.T @ upstream
        return of_values, of_dense, None


def _entry_products(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    """The dot product of `left[i]` and `right[j]` for each entry (i, j)."""
    products = left.new_zeros(len(pattern))
    # With few labels, the gradient of most rows is zero.
    entries = pattern.entries_of_rows(true_positions(left.abs().sum(dim=1) != 0))[1]
    for chunk in entries.split(_CHUNK_ELEMENTS // left.shape[1] + 1):
        lefts = left.index_select(0, pattern.rows.index_select(0, chunk))
        rights = right.index_select(0, pattern.columns.index_select(0, chunk))
        products.index_copy_(0, chunk, lefts.mul_(rights).sum(dim=1))
    return products
