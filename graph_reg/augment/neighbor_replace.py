"""Neighbor Replace (Bo et al. 2022, §3.2), on our graphs and as a PyG transform."""

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform
from torch_geometric.utils import scatter

from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.graph import Graph, Labels, Pattern
from graph_reg.graph.conversion import build_graph
from graph_reg.graph.dropout import uniform
from graph_reg.graph.ordering import pack, true_positions


def random_neighbors(
    neighbors: Pattern, nodes: Tensor, generator: torch.Generator | None = None
) -> Tensor:
    """Draw uniformly from each node's row. A node with an empty row stands for itself."""
    draws = torch.rand(len(nodes), generator=generator, device=nodes.device)
    return _neighbors_at(neighbors, nodes, draws)


def _neighbors_at(neighbors: Pattern, nodes: Tensor, shares: Tensor) -> Tensor:
    """For each node, the entry at that share of the way along its row, which is below 1."""
    if len(neighbors) == 0:
        return nodes
    counts = neighbors.counts.index_select(0, nodes)
    entries = neighbors.offsets.index_select(0, nodes).add_((shares * counts).int())
    drawn = neighbors.columns.index_select(0, entries.clamp_(max=len(neighbors) - 1))
    return (drawn - nodes).mul_(counts.clamp_(max=1)).add_(nodes)  # `where` is far slower.


def _draw_swaps(
    neighbors: Pattern, sources: Tensor, rate: float, generator: torch.Generator | None
) -> tuple[Tensor, Tensor]:
    """The positions of the edges whose source is swapped, and the new source of each."""
    # One number decides both: scaled by the rate, it is below 1 for a swap, and then still uniform.
    draws = uniform(len(sources), sources.device, generator).div_(max(rate, 1e-30))
    swapped = true_positions(draws < 1)
    old = sources.index_select(0, swapped)
    return swapped, _neighbors_at(neighbors, old, draws.index_select(0, swapped))


def neighbor_replace(
    graph: Graph, rate: float, generator: torch.Generator | None = None, *, symmetric: bool = False
) -> Graph:
    """Let each node swap each neighbour j, with probability `rate`, for a random neighbour of j.

    The new edge inherits the old one's weight. Nodes choose alone, so the result is directed.
    With `symmetric`, as in the authors' code, a swap removes the old edge in both directions and
    adds the new one in both.

    Example:
        >>> neighbor_replace(data.graph, 0.5).num_nodes
        1797
    """
    sources, targets = graph.neighbors.columns, graph.neighbors.rows
    weights = graph.edge_weight
    swapped, drawn = _draw_swaps(graph.neighbors, sources, rate, generator)
    if not symmetric:
        return graph.rewired(sources.index_copy(0, swapped, drawn), targets, weights)

    pairs = graph.undirected_pairs
    kept = torch.bincount(pairs[swapped], minlength=len(pairs))[pairs] == 0
    return graph.rewired(
        torch.cat([sources[kept], drawn, targets[swapped]]),
        torch.cat([targets[kept], targets[swapped], drawn]),
        None if weights is None else torch.cat([weights[kept], weights[swapped].repeat(2)]),
    )


def pass_labels_on(
    labels: Labels, heirs: Pattern, generator: torch.Generator | None = None
) -> Labels:
    """Move each label to a random node of its row. One heir each keeps hubs from dominating."""
    nodes = random_neighbors(heirs, labels.nodes, generator).long()
    return Labels(nodes, labels.classes, values=labels.values)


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
        swapped, drawn = _draw_swaps(neighbors, sources, self.rate, None)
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
