"""Bringing features to a scale that the default settings suit, and to their fastest layout."""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor

from graph_reg.graph import DenseFeatures, Features, Graph, Pattern, SparseFeatures, SparseMatrix

Scaling = Literal["auto", "row_sum", "none"]

# Up to this share of non-zeros, sparse products and dropout are the faster ones.
MAX_SPARSE_DENSITY = 0.4
# About what citation graphs have by nature, and what the default weight decay suits.
TARGET_SPREAD = 0.5
MAX_GAIN = 10.0
_SKETCH_WIDTH = 128


@dataclass(frozen=True)
class Scaler:
    """Computes gain · rows((x − shifts) / divisors), where rows(·) divides by a norm, if any.

    Its fields are tensors and numbers, so a checkpoint can carry it to nodes that come later.
    """

    shifts: Tensor | None = None
    divisors: Tensor | None = None
    row_norm: int | None = None
    gain: float = 1.0

    @classmethod
    def fit(cls, x: Tensor, graph: Graph, scaling: Scaling) -> "Scaler":
        """The scaler for a dense or coalesced sparse matrix. It uses no label.

        `auto` first removes the columns' units. Dense columns are standardised. Sparse ones are
        divided by their largest magnitude, so zeros stay zeros, and rows then get length 1. Last
        comes one gain for all: averaging over many neighbours shrinks the differences between
        nodes, and the gain restores them to the size that the default weight decay suits.
        """
        if scaling != "auto":
            return cls(row_norm=1 if scaling == "row_sum" else None)
        if _is_sparse(x):
            x = x.to_sparse_coo()
            largest = torch.zeros(x.shape[1], dtype=torch.float64)
            largest.scatter_reduce_(0, x.indices()[1], x.values().double().abs(), "amax")
            scaler = cls(divisors=_nonzero(largest), row_norm=2)
        else:
            deviations, means = torch.std_mean(x.to_dense().double(), dim=0, correction=0)
            varying = max(1, int(deviations.count_nonzero()))
            scaler = cls(means, _nonzero(deviations) * varying**0.5)
        spread = two_hop_spread(scaler.apply(x), graph)
        # Rounded, so that the order of a parallel sum cannot change a run.
        return replace(scaler, gain=round(TARGET_SPREAD / max(spread, TARGET_SPREAD / MAX_GAIN), 2))

    def apply(self, x: Tensor) -> Features:
        """The scaled features. Their density, not the layout of `x`, decides how they are held."""
        if self.shifts is not None or not _is_sparse(x):
            return DenseFeatures(self._apply_dense(x.to_dense().to(torch.float64, copy=True)))
        x = x.to_sparse_coo()
        rows, columns = x.indices().int()
        pattern, values = Pattern(rows, columns, (x.shape[0], x.shape[1])), x.values().double()
        if self.divisors is not None:
            values = values / self.divisors[columns]
        if self.row_norm is not None:
            sums = SparseMatrix(pattern, values.abs() ** self.row_norm).row_sums()
            values = values / _nonzero(sums ** (1 / self.row_norm))[rows]
        return SparseFeatures(SparseMatrix(pattern, (values * self.gain).float()))

    def _apply_dense(self, x: Tensor) -> Tensor:
        if self.shifts is not None:
            x -= self.shifts
        if self.divisors is not None:
            x /= self.divisors
        if self.row_norm is not None:
            x /= _nonzero(x.norm(self.row_norm, dim=1, keepdim=True))
        return x.mul_(self.gain).float()


def two_hop_spread(features: Features, graph: Graph) -> float:
    """The RMS distance of nodes from their mean, after averaging twice over neighbours."""
    width = features.shape[1]
    if width <= _SKETCH_WIDTH:
        sketch = torch.eye(width)
    else:  # A random projection keeps distances, at a fraction of the width.
        generator = torch.Generator().manual_seed(0)
        sketch = torch.randn(width, _SKETCH_WIDTH, generator=generator) / _SKETCH_WIDTH**0.5
    averaged = graph.mean_matrix @ (graph.mean_matrix @ (features @ sketch))
    return float(averaged.var(dim=0).sum().sqrt())


def _is_sparse(x: Tensor) -> bool:
    nonzeros = (x.values() if x.is_sparse else x).count_nonzero()
    return int(nonzeros) <= MAX_SPARSE_DENSITY * x.numel()


def _nonzero(divisors: Tensor) -> Tensor:
    return torch.where(divisors > 0, divisors, 1)
