"""What a graph looks like once it has been read."""

import torch
from tabulate import tabulate

from graph_reg.data.base import NodeDataModule


def overview(data: NodeDataModule) -> list[str]:
    """How the input was read, and the counts."""
    graph = data.graph
    edges = (
        f"{len(graph.neighbors) // 2:,} undirected"
        if graph.symmetric
        else f"{len(graph.neighbors):,} directed"
    )
    weighted = "" if graph.weights is None else ", weighted"
    isolated = graph.num_nodes - len(graph.edge_index.unique())
    train, val, test = map(len, (data.train_labels, data.val_labels, data.test_labels))
    return [
        *data.reading_report,
        f"Graph: {graph.num_nodes:,} nodes ({isolated:,} isolated), {edges}{weighted} edges, "
        f"{data.num_features:,} features, {data.num_classes:,} classes",
        f"Labels: {train:,} train, {val:,} validation, {test:,} test; "
        f"{int((data.labels < 0).sum()):,} nodes have none",
        _homophily(data),
    ]


def class_table(data: NodeDataModule) -> str:
    """Each class's size in each part of the split."""
    parts = {"Train": data.train_labels, "Validation": data.val_labels, "Test": data.test_labels}
    sizes = {
        name: part.classes.bincount(minlength=data.num_classes).tolist()
        for name, part in parts.items()
    }
    return tabulate({"Class": data.class_names, **sizes}, "keys", disable_numparse=[0])


def _homophily(data: NodeDataModule) -> str:
    graph, train = data.graph, data.train_labels
    known = torch.full((graph.num_nodes,), -1).index_copy(0, train.nodes, train.classes)
    sources, targets = known[graph.edge_index]
    same = (sources == targets)[(sources >= 0) & (targets >= 0)]
    if len(same) == 0:
        return "Homophily: unknown, as no edge joins two training nodes"
    chance = (train.classes.bincount() / len(train)).square().sum()
    return (
        f"Homophily: {same.float().mean():.0%} of the {len(same) // (1 + graph.symmetric):,} edges "
        f"between training nodes stay within a class; by chance, {chance:.0%} would"
    )
