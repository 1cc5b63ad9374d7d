"""Neighbours as augmentations (Bo et al. 2022, §3.2): nodes that inherit a nearby node's label."""

import torch
from torch import Tensor

from graph_reg.augment.neighbor_replace import random_neighbors
from graph_reg.graph import Graph, Labels, Pattern
from graph_reg.graph.ordering import pack, unpack


def nodes_at_distance(graph: Graph, centres: Tensor, hops: int) -> Pattern:
    """A pattern whose row i, if i is a centre, lists the nodes exactly `hops` edges from it."""
    frontier = seen = pack(centres, centres)
    for _ in range(hops):
        owners, nodes = unpack(frontier)
        step = graph.neighbors.select_rows(nodes)
        reached = pack(owners.index_select(0, step.rows), step.columns).unique()
        frontier = reached[~torch.isin(reached, seen)]
        seen = torch.cat([seen, frontier])
    return Pattern(*unpack(frontier), graph.pattern.shape)


def pass_labels_on(
    labels: Labels, heirs: Pattern, generator: torch.Generator | None = None
) -> Labels:
    """Move each label to a random node of its row. One heir each keeps hubs from dominating."""
    return Labels(random_neighbors(heirs, labels.nodes, generator).long(), labels.classes)
