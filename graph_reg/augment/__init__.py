"""Augmentations: a graph or its features in, new ones out."""

from graph_reg.augment.neighbor_replace import NeighborReplace, neighbor_replace
from graph_reg.augment.views import AUGMENTATIONS, Augmentation, drop_edges, drop_nodes

__all__ = [
    "AUGMENTATIONS",
    "Augmentation",
    "NeighborReplace",
    "drop_edges",
    "drop_nodes",
    "neighbor_replace",
]
