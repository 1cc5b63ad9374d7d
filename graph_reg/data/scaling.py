"""Bringing features to a scale that the default settings suit, and to their fastest layout."""

from typing import Literal

import torch
from torch import Tensor

from graph_reg.graph import DenseFeatures, Features, Pattern, SparseFeatures, SparseMatrix

Scaling = Literal["auto", "row_sum", "none"]

# Up to this share of non-zeros, sparse products and dropout are the faster ones.
MAX_SPARSE_DENSITY = 0.4


def prepare_features(x: Tensor, scaling: Scaling) -> Features:
    """Scale a dense or sparse matrix. Its density, not its layout, decides how it is stored.

    - `auto` gives rows a length of about 1 whatever the units of the columns. Dense columns are
      standardised. Sparse ones are divided by their largest magnitude, so that zeros stay zeros,
      and each row then gets length 1.
    - `row_sum` makes each row's magnitudes sum to 1, as both papers do on citation graphs.
    """
    if x.layout != torch.strided:
        x = x.to_sparse_coo().coalesce()
    nonzeros = (x.values() if x.is_sparse else x).count_nonzero()
    if nonzeros > MAX_SPARSE_DENSITY * x.numel():
        return DenseFeatures(_scale_dense(x.to_dense(), scaling).float())
    x = x.to_sparse_coo()
    rows, columns = x.indices().int()
    matrix = SparseMatrix(Pattern(rows, columns, (x.shape[0], x.shape[1])), x.values().double())
    return SparseFeatures(SparseMatrix(matrix.pattern, _scale_sparse(matrix, scaling).float()))


def _nonzero(divisors: Tensor) -> Tensor:
    return torch.where(divisors > 0, divisors, 1)


def _scale_dense(x: Tensor, scaling: Scaling) -> Tensor:
    if scaling == "none":
        return x
    x = x.double()
    if scaling == "row_sum":
        return x / _nonzero(x.abs().sum(dim=1, keepdim=True))
    deviations, means = torch.std_mean(x, dim=0, correction=0)
    varying = max(1, int(deviations.count_nonzero()))
    return (x - means).div_(_nonzero(deviations) * varying**0.5)


def _scale_sparse(matrix: SparseMatrix, scaling: Scaling) -> Tensor:
    pattern, values = matrix.pattern, matrix.values
    if scaling == "none":
        return values
    if scaling == "row_sum":
        lengths = SparseMatrix(pattern, values.abs()).row_sums()
    else:
        largest = values.new_zeros(pattern.shape[1])
        largest.scatter_reduce_(0, pattern.columns.long(), values.abs(), "amax")
        values = values / _nonzero(largest)[pattern.columns]
        lengths = SparseMatrix(pattern, values.square()).row_sums().sqrt()
    return values / _nonzero(lengths)[pattern.rows]
