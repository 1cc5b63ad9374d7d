"""Neighbor Replace (Bo et al. 2022, §3.2)."""

import torch
from torch import Tensor

from graph_reg.graph import Graph, Pattern
from graph_reg.graph.ordering import true_positions


def random_neighbors(
    neighbors: Pattern, nodes: Tensor, generator: torch.Generator | None = None
) -> Tensor:
    """Draw uniformly from each node's row. A node with an empty row stands for itself."""
    if len(neighbors) == 0:
        return nodes
    counts = neighbors.counts.index_select(0, nodes)
    uniform = torch.rand(len(nodes), generator=generator, device=nodes.device)
    entries = neighbors.offsets.index_select(0, nodes) + (uniform * counts).int()
    drawn = neighbors.columns.index_select(0, entries.clamp_(max=len(neighbors) - 1))
    return torch.where(counts > 0, drawn, nodes)


def neighbor_replace(
    graph: Graph, rate: float, generator: torch.Generator | None = None, *, symmetric: bool = False
) -> Graph:
    """Let each node swap each neighbour j, with probability `rate`, for a random neighbour of j.

    The new edge inherits the old one's weight. Nodes choose alone, so the result is directed.
    With `symmetric`, as in the authors' code, a swap removes the old edge in both directions and
    adds the new one in both.
    """
    sources, targets = graph.neighbors.columns, graph.neighbors.rows
    weights = graph.edge_weight
    swap = torch.rand(len(sources), generator=generator, device=graph.device) < rate
    swapped = true_positions(swap)
    drawn = random_neighbors(graph.neighbors, sources.index_select(0, swapped), generator)
    if not symmetric:
        sources = sources.index_copy(0, swapped, drawn)
        return graph.rewired(sources, targets, weights)

    pairs = graph.undirected_pairs
    kept = torch.bincount(pairs[swapped], minlength=len(pairs))[pairs] == 0
    return graph.rewired(
        torch.cat([sources[kept], drawn, targets[swapped]]),
        torch.cat([targets[kept], targets[swapped], drawn]),
        None if weights is None else torch.cat([weights[kept], weights[swapped].repeat(2)]),
    )
