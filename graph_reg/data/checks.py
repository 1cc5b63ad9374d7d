"""Reading a user's `Data` object, with a message for each way in which it can be unusable."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data, Dataset

from graph_reg.data.lazy_features import rows_with, shared_tensor
from graph_reg.errors import GraphRegError
from graph_reg.graph import Graph

# Entries are addressed by 32-bit integers.
MAX_ENTRIES = 2**31 - 1
MAX_CLASSES = 10_000


def single_graph(source: Any) -> Data:
    """The one homogeneous graph that a dataset holds, or that `source` is."""
    if isinstance(source, Dataset):
        if len(source) != 1:
            raise GraphRegError(
                f"The dataset holds {len(source)} graphs; pass one of them, such as dataset[0]."
            )
        source = source[0]
    if not isinstance(source, Data):
        raise GraphRegError(
            f"dataset is a {type(source).__name__}; pass a PyG Data object or a dataset of one."
        )
    return source


def read_features(data: Data) -> Tensor:
    """`data.x`, dense or sparse, with a row for each node."""
    if data.x is None:
        raise GraphRegError("The graph has no node features; set data.x, with a row for each node.")
    x = shared_tensor(data.x)
    if x.dim() != 2 or 0 in x.shape:
        raise GraphRegError(f"x has shape {tuple(x.shape)}; give it the shape (nodes, features).")
    if x.layout == torch.strided:
        bad = rows_with(lambda cells: ~cells.isfinite(), x).nonzero().squeeze(1)
    else:
        x = x.to_sparse_coo().coalesce()
        _check_size(len(x.values()), "non-zero features")
        bad = x.indices()[0, ~x.values().isfinite()].unique()
    if len(bad):
        raise GraphRegError(
            f"x holds NaN or infinite values in {len(bad)} node(s), first node {int(bad[0])}; "
            "fill them in, for example with the column's mean."
        )
    return x


def read_labels(data: Data, num_nodes: int) -> Tensor:
    """`data.y` as one class for each node, with -1 for none."""
    if data.y is None:
        raise GraphRegError("The graph has no labels; set data.y, with -1 for unlabelled nodes.")
    y = torch.as_tensor(data.y).detach().cpu()
    if y.shape not in ((num_nodes,), (num_nodes, 1)):
        raise GraphRegError(
            f"y has shape {tuple(y.shape)}; give each of the {num_nodes} nodes one class number."
        )
    y = y.flatten().double().nan_to_num(nan=-1)
    bad = ((y != y.round()) | (y < -1) | (y >= MAX_CLASSES)).nonzero()
    if len(bad):
        raise GraphRegError(
            f"Node {int(bad[0])} has the label {float(y[bad[0]]):g}; number the classes from 0 "
            f"(at most {MAX_CLASSES} of them), with -1 for unlabelled nodes."
        )
    if len(y[y >= 0].unique()) < 2:
        raise GraphRegError("y holds fewer than two classes; label nodes of at least two.")
    return y.long()


def read_graph(data: Data, num_nodes: int) -> Graph:
    """`data.edge_index`, with `data.edge_weight` if there is one."""
    if data.edge_index is None and ("adj_t" in data or "adj" in data):
        raise GraphRegError("The edges are a sparse matrix; provide them as data.edge_index.")
    edges = torch.as_tensor([] if data.edge_index is None else data.edge_index).cpu()
    if edges.numel() == 0:
        edges = torch.empty(2, 0, dtype=torch.long)
    if edges.dim() != 2 or len(edges) != 2 or edges.is_floating_point():
        raise GraphRegError(
            f"edge_index is {edges.dtype} of shape {tuple(edges.shape)}; "
            "give it integer node ids in the shape (2, edges)."
        )
    _check_size(edges.shape[1] + num_nodes, "edges and nodes")
    unknown = edges[(edges < 0) | (edges >= num_nodes)]
    if len(unknown):
        raise GraphRegError(
            f"edge_index names node {int(unknown[0])}, but x has {num_nodes} rows; "
            f"number the nodes from 0 to {num_nodes - 1}."
        )
    weights = _read_weights(data, edges.shape[1])
    return Graph.from_edges(edges[0], edges[1], num_nodes, weights).with_symmetry_checked()


def _read_weights(data: Data, num_edges: int) -> Tensor | None:
    if data.edge_weight is None:
        return None
    weights = torch.as_tensor(data.edge_weight).detach().cpu().float().flatten()
    if len(weights) != num_edges or not (weights.isfinite() & (weights >= 0)).all():
        raise GraphRegError(
            f"edge_weight must hold a finite, non-negative number for each of the {num_edges} "
            "edges; correct it or remove it."
        )
    return None if (weights == 1).all() else weights


def _check_size(count: int, what: str) -> None:
    if count > MAX_ENTRIES:
        raise GraphRegError(f"The graph has {count} {what}; use a part with at most {MAX_ENTRIES}.")
