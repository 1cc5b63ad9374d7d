"""PyG's tensors as features and graphs, with a message for each way of being unusable."""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.graph.graph import EdgeFeatures, Graph
from graph_reg.graph.lazy import rows_with, shared_tensor

# Entries are addressed by 32-bit integers.
MAX_ENTRIES = 2**31 - 1


def is_sparse_matrix(values: Any) -> bool:
    """Whether it is SciPy's, torch's or torch-sparse's sparse matrix."""
    if isinstance(values, Tensor):
        return values.layout != torch.strided
    return scipy.sparse.issparse(values) or hasattr(values, "to_torch_sparse_coo_tensor")


def sparse_tensor(matrix: Any) -> Tensor:
    """Any sparse matrix as a coalesced COO tensor."""
    if scipy.sparse.issparse(matrix):
        entries = matrix.tocoo()
        indices = torch.from_numpy(np.stack([entries.row, entries.col])).long()
        values = torch.from_numpy(entries.data.astype(float))
        matrix = torch.sparse_coo_tensor(indices, values, entries.shape, check_invariants=True)
    elif not isinstance(matrix, Tensor):
        matrix = matrix.to_torch_sparse_coo_tensor()
    return matrix.to_sparse_coo().coalesce()


def read_features(x: Any) -> Tensor:
    """A dense or a coalesced sparse matrix on the host, with a row for each node."""
    x = shared_tensor(sparse_tensor(x) if is_sparse_matrix(x) else x)
    if x.dim() != 2 or 0 in x.shape:
        raise GraphRegError(f"x has shape {tuple(x.shape)}; give it the shape (nodes, features).")
    if x.is_sparse:
        _check_size(len(x.values()), "non-zero features")
        bad = x.indices()[0, ~x.values().isfinite()].unique()
    else:
        bad = rows_with(lambda cells: ~cells.isfinite(), x).nonzero().squeeze(1)
    if len(bad):
        raise GraphRegError(
            f"x holds NaN or infinite values in {len(bad)} node(s), first node {int(bad[0])}; "
            "fill them in, for example with the column's mean."
        )
    return x


def adjacency_edges(adj_t: Any, num_nodes: int) -> tuple[Tensor, Tensor]:
    """The `edge_index` and weights of PyG's `adj_t`, whose rows are the edges' targets."""
    matrix = sparse_tensor(adj_t if is_sparse_matrix(adj_t) else torch.as_tensor(adj_t))
    if matrix.shape != (num_nodes, num_nodes):
        raise GraphRegError(
            f"The adjacency matrix has shape {tuple(matrix.shape)}; give it a row and a column for "
            f"each of the {num_nodes} nodes."
        )
    return matrix.indices().flip(0), matrix.values()


def build_graph(
    edge_index: Tensor, num_nodes: int, weights: Tensor | None, edge_attr: Tensor | None
) -> Graph:
    """The graph of some edges. Gradients reach the weights and the attributes."""
    if not torch.compiler.is_exporting():  # An exported program cannot branch on values.
        _check_edges(edge_index, num_nodes, weights, edge_attr)
    sources, targets = edge_index[0], edge_index[1]
    features = None
    if edge_attr is not None:
        rows = edge_attr[:, None] if edge_attr.dim() == 1 else edge_attr.flatten(1)
        features = EdgeFeatures.of(sources, targets, rows.float())
    weights = None if weights is None else weights.float().flatten()
    return Graph.from_edges(sources, targets, num_nodes, weights, features)


def as_weights(edge_attr: Tensor | None) -> Tensor | None:
    """`edge_attr` as weights, if it is one column of strengths and not of signs or type numbers."""
    if edge_attr is None or edge_attr.numel() != edge_attr.shape[0]:
        return None
    valid = edge_attr >= 0 if edge_attr.is_floating_point() else edge_attr > 0
    return edge_attr if torch.compiler.is_exporting() or valid.all() else None


def _check_edges(
    edges: Tensor, num_nodes: int, weights: Tensor | None, edge_attr: Tensor | None
) -> None:
    if edges.dim() != 2 or len(edges) != 2 or edges.is_floating_point():
        raise GraphRegError(
            f"edge_index is {edges.dtype} of shape {tuple(edges.shape)}; "
            "give it integer node ids in the shape (2, edges)."
        )
    count = edges.shape[1]
    _check_size(count + num_nodes, "edges and nodes")
    unknown = edges[(edges < 0) | (edges >= num_nodes)]
    if len(unknown):
        raise GraphRegError(
            f"edge_index names node {int(unknown[0])}, but x has {num_nodes} rows; "
            f"number the nodes from 0 to {num_nodes - 1}."
        )
    if edge_attr is not None and len(edge_attr) != count:
        raise GraphRegError(f"edge_attr must hold a row for each of the {count} edges; correct it.")
    if weights is not None and (
        weights.numel() != count or not (weights.isfinite() & (weights >= 0)).all()
    ):
        raise GraphRegError(
            f"edge_weight must hold a finite, non-negative number for each of the {count} edges; "
            "correct it or remove it."
        )


def _check_size(count: int, what: str) -> None:
    if count > MAX_ENTRIES:
        raise GraphRegError(f"The graph has {count} {what}; use a part with at most {MAX_ENTRIES}.")
