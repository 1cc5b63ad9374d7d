"""Augmentations: a graph or its features in, new ones out."""

from graph_reg.augment.drop import drop_edges, drop_nodes
from graph_reg.augment.neighbor_replace import neighbor_replace
from graph_reg.augment.transforms import NeighborReplace
from graph_reg.augment.views import AUGMENTATIONS, Augmentation

__all__ = [
    "AUGMENTATIONS",
    "Augmentation",
    "NeighborReplace",
    "drop_edges",
    "drop_nodes",
    "neighbor_replace",
]
