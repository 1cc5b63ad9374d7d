"""Neighbours as augmentations (Bo et al. 2022, §3.2): nodes that inherit a nearby node's label."""

import torch

from graph_reg.graph import Graph, Labels
from graph_reg.graph.sparse import pack, unpack


def labels_at_distance(graph: Graph, labels: Labels, hops: int) -> Labels:
    """Each node exactly `hops` edges from a labelled one, with that one's class.

    A node at that distance from several labelled nodes appears once for each.
    """
    frontier = seen = pack(torch.arange(len(labels), device=graph.device), labels.nodes)
    for _ in range(hops):
        owners, nodes = unpack(frontier)
        step = graph.neighbors.select_rows(nodes)
        reached = pack(owners.index_select(0, step.rows), step.columns).unique()
        frontier = reached[~torch.isin(reached, seen)]
        seen = torch.cat([seen, frontier])
    owners, nodes = unpack(frontier)
    return Labels(nodes.long(), labels.classes[owners])
