"""Dropping edges or nodes at random."""

import torch

from graph_reg.graph import Features, Graph, dropout


def drop_edges(graph: Graph, rate: float, generator: torch.Generator | None = None) -> Graph:
    """DropEdge (Rong et al. 2020): remove each directed edge with probability `rate`."""
    uniform = torch.rand(len(graph.pattern), generator=generator, device=graph.device)
    return graph.select_entries(uniform >= rate)


def drop_nodes(
    features: Features, graph: Graph, rate: float, generator: torch.Generator | None = None
) -> Features:
    """DropNode (Feng et al. 2020): zero whole rows with probability `rate`, keeping the mean."""
    ones = torch.ones(graph.num_nodes, device=graph.device)
    return features.scale_rows(dropout(ones, rate, generator))
