"""Dropping edges or nodes at random."""

import torch

from graph_reg.graph import Features, Graph, dropout


def drop_edges(graph: Graph, rate: float, generator: torch.Generator | None = None) -> Graph:
    """DropEdge (Rong et al. 2020): remove each directed edge with probability `rate`.

    Example:
        >>> drop_edges(data.graph, 0.2).num_nodes
        1797
    """
    uniform = torch.rand(len(graph.pattern), generator=generator, device=graph.device)
    return graph.select_entries(uniform >= rate)


def drop_nodes(
    features: Features, graph: Graph, rate: float, generator: torch.Generator | None = None
) -> Features:
    """DropNode (Feng et al. 2020): zero whole rows with probability `rate`, keeping the mean.

    Example:
        >>> drop_nodes(data.features, data.graph, 0.2).shape  # (nodes, features)
        (1797, 64)
    """
    ones = torch.ones(graph.num_nodes, device=graph.device)
    return features.scale_rows(dropout(ones, rate, generator))
