"""Inputs that are watched for their gradients, at less cost than autograd's own way."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from graph_reg.graph.features import DenseFeatures, Features
from graph_reg.graph.graph import Graph
from graph_reg.graph.mixed import MixedFeatures
from graph_reg.graph.ordering import true_positions
from graph_reg.graph.sparse import SparseMatrix, cached


class WatchedFeatures(MixedFeatures):
    """Features for one pass, without dropout, that is run for its gradient in them alone.

    If a model reads X only as X·W, and U is the gradient there, the gradient in X is U·Wᵀ. It is
    kept as those two narrow factors. A model that asks for dense features gets a dense gradient.

    Args:
        source: The features.
        noise: The length of Gaussian noise to add to each row.
    """

    def __init__(self, source: Features, noise: float = 0.0) -> None:
        super().__init__(lambda rows: rows, source.shape[0], source)
        self._deviation = noise / source.shape[1] ** 0.5
        self._readings: list[tuple[Tensor, Tensor | None]] = []

    def __matmul__(self, weight: Tensor) -> Tensor:
        weight = weight.detach()
        product = super().__matmul__(weight)
        if self._deviation:
            # With W = Q·R, noise·W is distributed as narrow noise times R.
            triangle = self._deviation * torch.linalg.qr(weight, mode="r").R
            product = product + product.new_empty(len(product), len(triangle)).normal_() @ triangle
        return self._read(product, weight)

    def to_dense(self) -> Tensor:
        rows = super().to_dense()
        return self._read(rows + self._deviation * torch.randn_like(rows), None)

    def _read(self, values: Tensor, weight: Tensor | None) -> Tensor:
        leaf = values.detach().requires_grad_()
        self._readings.append((leaf, weight))
        return leaf.clone()  # The model may go on in place.

    def ascent(self, loss: Tensor, nodes: Tensor | None = None) -> Features:
        """The loss's gradient in the rows of `nodes`, or in all, each of length 1 or else zero."""
        leaves, weights = zip(*self._readings, strict=True)
        gradients = torch.autograd.grad(loss, leaves, materialize_grads=True)
        parts = [gradient if nodes is None else gradient[nodes] for gradient in gradients]
        if any(weight is None for weight in weights):
            wide = [u if w is None else u @ w.T for u, w in zip(parts, weights, strict=True)]
            return DenseFeatures(normalize(_magnified(torch.stack(wide).sum(dim=0))))
        left, right = _magnified(torch.cat(parts, dim=1)), torch.cat(weights, dim=1).T
        squares = ((left @ (right @ right.T)) * left).sum(dim=1, keepdim=True)
        left = torch.where(squares > 0, left * squares.rsqrt(), 0)
        return MixedFeatures(left.matmul, len(left), DenseFeatures(right))


def _magnified(rows: Tensor) -> Tensor:
    """Rows over their largest magnitudes, since the squares of faint gradients would underflow."""
    return rows / rows.abs().amax(dim=1, keepdim=True).clamp_min(1e-37)


class WatchedGraph(Graph):
    """The same graph, whose `weights` get gradients. It reuses the source's normalised matrix."""

    weights: Tensor

    def __init__(self, source: Graph) -> None:
        weights = source.adjacency.values.detach().requires_grad_()
        super().__init__(source.pattern, weights, source.edge_features)
        self._source = source

    @cached
    def gcn_matrix(self) -> SparseMatrix:
        source = self._source
        values = _Normalised.apply(self.weights, source)
        return SparseMatrix(self.pattern, values, lambda: source.gcn_matrix.T)


class _Normalised(torch.autograd.Function):
    """v = w / √(d_row · d_column), where the degrees d are the row sums of w."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, graph: Graph) -> Tensor:
        ctx.graph = graph
        return graph.gcn_matrix.values.detach()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        graph: Graph = ctx.graph
        entries = true_positions(upstream != 0)  # With few labels, most have none.
        parts = graph.pattern.rows, graph.pattern.columns, upstream, graph.adjacency.values
        rows, columns, of_values, weights = (each.index_select(0, entries) for each in parts)
        scale = graph.degrees.rsqrt()
        direct = of_values * scale.index_select(0, rows) * scale.index_select(0, columns)
        shares = direct * weights
        totals = torch.zeros_like(scale).index_add_(0, rows, shares).index_add_(0, columns, shares)
        through_degrees = totals.div_(-2 * graph.degrees).index_select(0, graph.pattern.rows)
        return through_degrees.index_add_(0, entries, direct), None
