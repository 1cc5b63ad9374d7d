"""Bringing features to a scale that the default settings suit, and to their fastest layout."""

from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor

from graph_reg.graph import tails as robust
from graph_reg.graph.features import DenseFeatures, Features, SparseFeatures
from graph_reg.graph.graph import Graph
from graph_reg.graph.lazy import LazyFeatures
from graph_reg.graph.sparse import Pattern, SparseMatrix

Scaling = Literal["auto", "row_sum", "none"]

# Up to this share of non-zeros, sparse products and dropout are the faster ones.
MAX_SPARSE_DENSITY = 0.4
# About what citation graphs have by nature, and what the default weight decay suits.
TARGET_SPREAD = 0.5
MAX_GAIN = 10.0
# Beyond so many nodes, a sample of the rows and a narrower sketch estimate the scales well enough.
_MANY_NODES = 200_000


@dataclass(frozen=True)
class Scaler:
    """Computes gain · rows((tame(x) − shifts) / divisors), where rows(·) divides by any norm.

    Its fields are tensors and numbers, so a checkpoint can carry it to nodes that come later.
    """

    shifts: Tensor | None = None
    divisors: Tensor | None = None
    row_norm: int | None = None
    gain: float = 1.0
    tails: Tensor | None = None

    @classmethod
    def fit(cls, x: Tensor, graph: Graph, scaling: Scaling) -> "Scaler":
        """The scaler for a dense or coalesced sparse matrix. It uses no label.

        `auto` removes the columns' units, and then multiplies all by `spread_gain`.
        """
        if scaling != "auto":
            return cls(row_norm=1 if scaling == "row_sum" else None)
        scaler = cls.of_units(x)
        return replace(scaler, gain=spread_gain(scaler.apply(x, lazy=True), graph))

    @classmethod
    def of_units(cls, x: Tensor, by_rarity: bool = True) -> "Scaler":
        """Gives rows a length of about 1, whatever the columns' units.

        Dense columns are standardised. Sparse ones are divided by their largest magnitude, so that
        zeros stay zeros, and each row then by its length. Outliers and heavy tails are tamed first.
        With `by_rarity`, sparse counts, as of words, weigh more the fewer nodes have them.
        """
        if _is_sparse(x):
            x = x.to_sparse_coo()
            columns, values = x.indices()[1], x.values().double()
            tails = robust.fit_sparse(columns, values, x.shape[1])
            values = values if tails is None else robust.tame(values, tails[:, columns])
            largest = values.new_zeros(x.shape[1]).scatter_reduce(0, columns, values.abs(), "amax")
            if by_rarity and _are_counts(columns, x.values().double(), x.shape[1]):
                holders = columns[x.values() != 0].bincount(minlength=x.shape[1])
                largest /= 1 + ((1 + len(x)) / (1 + holders)).log()  # Inverse document frequency.
            return cls(divisors=_nonzero(largest), row_norm=2, tails=tails)
        x = x.to_dense()
        if len(x) > _MANY_NODES:
            x = x[torch.randperm(len(x), generator=torch.Generator().manual_seed(0))[:_MANY_NODES]]
        tails = robust.fit_dense(x.double())
        deviations, means = torch.std_mean(robust.tame(x.double(), tails), dim=0, correction=0)
        varying = max(1, int(deviations.count_nonzero()))
        return cls(means, _nonzero(deviations) * varying**0.5, tails=tails)

    def suits(self, num_features: int) -> bool:
        """Whether it can scale so many columns."""
        return self.divisors is None or len(self.divisors) == num_features

    def equals(self, other: "Scaler") -> bool:
        return all(
            own.equal(its) if isinstance(own, Tensor) and isinstance(its, Tensor) else own == its
            for own, its in zip(vars(self).values(), vars(other).values(), strict=True)
        )

    def apply(self, x: Tensor, *, lazy: bool = False) -> Features:
        """The scaled features. With `lazy`, a dense matrix stays as it is, scaled on demand."""
        if lazy and not x.is_sparse and not _is_sparse(x):
            return LazyFeatures(x, self.transform_dense)
        return as_features(self.transform(x))

    def transform(self, x: Tensor) -> Tensor:
        """The scaled matrix, in float32."""
        if self.shifts is not None or not _is_sparse(x):
            return LazyFeatures(x.to_dense(), self.transform_dense).to_dense()
        x = x.to_sparse_coo()
        (rows, columns), values = x.indices(), x.values().double()
        if self.tails is not None:
            values = robust.tame(values, self.tails[:, columns])
        if self.divisors is not None:
            values = values / self.divisors[columns]
        if self.row_norm is not None:
            sums = values.new_zeros(len(x)).index_add(0, rows, values.abs() ** self.row_norm)
            values = values / _nonzero(sums ** (1 / self.row_norm))[rows]
        values = (values * self.gain).float()
        return torch.sparse_coo_tensor(
            x.indices(), values, x.shape, is_coalesced=True, check_invariants=False
        )

    def transform_dense(self, x: Tensor) -> Tensor:
        """`transform` for a dense matrix of modest size. It is differentiable."""
        x = x.to(torch.float64, copy=self.tails is None)
        if self.tails is not None:
            x = robust.tame(x, self.tails)
        if self.shifts is not None:
            x -= self.shifts
        if self.divisors is not None:
            x /= self.divisors
        if self.row_norm is not None:
            x = x / _nonzero(x.norm(self.row_norm, dim=1, keepdim=True))
        return x.mul_(self.gain).float()


def as_features(x: Tensor) -> Features:
    """A float32 matrix as features. Its density, not its layout, decides how they are held."""
    if not _is_sparse(x):
        return DenseFeatures(x.to_dense())
    x = x.to_sparse_coo()
    rows, columns = x.indices().int()
    return SparseFeatures(SparseMatrix(Pattern(rows, columns, (len(x), x.shape[1])), x.values()))


def spread_gain(features: Features, graph: Graph) -> float:
    """Averaging over many neighbours shrinks the differences between nodes; this restores them."""
    spread = max(_two_hop_spread(features, graph), TARGET_SPREAD / MAX_GAIN)
    # Rounded, so that the order of a parallel sum cannot change a run.
    return round(TARGET_SPREAD / spread, 2)


def _two_hop_spread(features: Features, graph: Graph) -> float:
    """The RMS distance of nodes from their mean, after averaging twice over neighbours."""
    width = features.shape[1]
    sketch_width = 128 if graph.num_nodes <= _MANY_NODES else 32
    if width <= sketch_width:
        sketch = torch.eye(width)
    else:  # A random projection keeps distances, at a fraction of the width.
        generator = torch.Generator().manual_seed(0)
        sketch = torch.randn(width, sketch_width, generator=generator) / sketch_width**0.5
    averaged = graph.mean_matrix @ (graph.mean_matrix @ (features @ sketch))
    return float(averaged.var(dim=0).sum().sqrt())


def _are_counts(columns: Tensor, values: Tensor, width: int) -> bool:
    """Whether, in any unit, each value is a whole multiple of its column's smallest."""
    columns, sizes = columns[values != 0], values[values != 0].abs()
    units = sizes.new_full((width,), torch.inf).scatter_reduce(0, columns, sizes, "amin")
    counts = sizes / units[columns]
    return counts.allclose(counts.round())


def _is_sparse(x: Tensor) -> bool:
    nonzeros = (x.values() if x.is_sparse else x).count_nonzero()
    return int(nonzeros) <= MAX_SPARSE_DENSITY * x.numel()


def _nonzero(divisors: Tensor) -> Tensor:
    return torch.where(divisors > 0, divisors, 1)
