"""The augmentations by name, in the one form that NASA and the probe call."""

from collections.abc import Callable
from dataclasses import replace

import torch

from graph_reg.augment.drop import drop_edges, drop_nodes
from graph_reg.augment.neighbor_replace import neighbor_replace
from graph_reg.graph import Batch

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
