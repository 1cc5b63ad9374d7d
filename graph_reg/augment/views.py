"""Dropping edges or nodes, and all augmentations by name, as NASA and the probe call them."""

from collections.abc import Callable
from dataclasses import replace

import torch

from graph_reg.augment.neighbor_replace import neighbor_replace
from graph_reg.graph import Batch, Features, Graph, dropout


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


Augmentation = Callable[[Batch, float, torch.Generator | None], Batch]
"""Takes a batch, a rate and a source of randomness, and returns an augmented batch."""

AUGMENTATIONS: dict[str, Augmentation] = {
    "none": lambda batch, rate, generator: batch,
    "neighbor_replace": lambda batch, rate, generator: replace(
        batch, graph=neighbor_replace(batch.graph, rate, generator)
    ),
    "neighbor_replace_symmetric": lambda batch, rate, generator: replace(
        batch, graph=neighbor_replace(batch.graph, rate, generator, symmetric=True)
    ),
    "drop_edge": lambda batch, rate, generator: replace(
        batch, graph=drop_edges(batch.graph, rate, generator)
    ),
    "drop_node": lambda batch, rate, generator: replace(
        batch, features=drop_nodes(batch.features, batch.graph, rate, generator)
    ),
    "dropout": lambda batch, rate, generator: replace(
        batch, features=batch.features.dropout(rate, generator)
    ),
}
