"""Neighbours as augmentations (Bo et al. 2022, §3.2): nodes that inherit a nearby node's label."""

import torch

from graph_reg.augment.neighbor_replace import random_neighbors
from graph_reg.graph import Labels, Pattern


def pass_labels_on(
    labels: Labels, heirs: Pattern, generator: torch.Generator | None = None
) -> Labels:
    """Move each label to a random node of its row. One heir each keeps hubs from dominating."""
    return Labels(random_neighbors(heirs, labels.nodes, generator).long(), labels.classes)
