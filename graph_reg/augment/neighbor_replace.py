"""Neighbor Replace (Bo et al. 2022, §3.2)."""

import torch
from torch import Tensor

from graph_reg.graph import Graph, Labels, Pattern
from graph_reg.graph.dropout import uniform
from graph_reg.graph.ordering import true_positions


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


def draw_swaps(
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
    swapped, drawn = draw_swaps(graph.neighbors, sources, rate, generator)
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
