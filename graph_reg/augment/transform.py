"""Neighbor Replace as a PyG transform."""

import torch
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform
from torch_geometric.utils import scatter

from graph_reg.augment.neighbor_replace import draw_swaps
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.graph.conversion import build_graph
from graph_reg.graph.ordering import pack


class NeighborReplace(BaseTransform):
    """NASA's augmentation: each node swaps some of its neighbours for random neighbours of theirs.

    Each call draws a new graph and leaves its input as it is. A new edge inherits the attributes
    of the one that it replaces. Edges that coincide become one, with the sum of their
    `edge_weight`.

    Args:
        rate: The probability that an edge is replaced.

    Example:
        >>> view = NeighborReplace(0.5)(graph)
        >>> view.edge_index.shape[0]  # (2, at most as many edges)
        2
    """

    def __init__(self, rate: float = 0.5) -> None:
        self.rate = check_range("rate", rate, 0, 1)

    def forward(self, data: Data) -> Data:
        if data.edge_index is None:
            raise GraphRegError("NeighborReplace needs data.edge_index; apply it before adj_t.")
        sources, targets = data.edge_index
        neighbors = build_graph(data.edge_index, data.num_nodes, None, None).neighbors
        is_loop = sources == targets
        swapped, drawn = draw_swaps(neighbors, sources, self.rate, None)
        sources = sources.where(is_loop, sources.index_copy(0, swapped, drawn))
        # A node that draws itself loses the edge, since a layer adds its own self-loops.
        kept = ((sources != targets) | is_loop).nonzero().squeeze(1)
        slots = pack(targets[kept], sources[kept]).unique(return_inverse=True)[1]
        first = scatter(kept, slots, reduce="min")

        replaced = data.edge_subgraph(first)
        replaced.edge_index = torch.stack([sources[first], targets[first]])
        if data.edge_weight is not None:
            replaced.edge_weight = scatter(data.edge_weight[kept], slots)
        return replaced

    def __repr__(self) -> str:
        return f"NeighborReplace({self.rate})"
