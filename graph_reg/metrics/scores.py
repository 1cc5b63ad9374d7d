"""Scores of predictions."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from graph_reg.graph import Graph


def confusion_matrix(predictions: Tensor, classes: Tensor, num_classes: int) -> Tensor:
    """Counts with a row for each true class and a column for each predicted one."""
    cells = torch.add(predictions, classes, alpha=num_classes)
    return torch.bincount(cells, minlength=num_classes**2).view(num_classes, num_classes)


def balanced_accuracy(confusion: Tensor) -> Tensor:
    """The mean recall of the classes that occur."""
    return (confusion.diagonal() / confusion.sum(1)).nanmean()


def macro_f1(confusion: Tensor) -> Tensor:
    """The mean F1 of the classes that occur or are predicted.

    This runs every epoch, where torchmetrics' version would cost as much as a forward pass.
    """
    return (2 * confusion.diagonal() / (confusion.sum(0) + confusion.sum(1))).nanmean()


def node_homophily(graph: Graph, labels: Tensor) -> Tensor:
    """The share of each node's labelled neighbours that have its class; NaN if that is unknown."""
    sources, targets = labels[graph.edge_index]
    known = (sources >= 0) & (targets >= 0)
    nodes = graph.edge_index[1]
    same = torch.bincount(nodes[known & (sources == targets)], minlength=graph.num_nodes)
    return same / torch.bincount(nodes[known], minlength=graph.num_nodes)


def scores(stage: str, logits: Tensor, classes: Tensor) -> dict[str, Tensor]:
    """The loss, both accuracies and macro-F1, under the names that they are logged by."""
    confusion = confusion_matrix(logits.argmax(dim=1), classes, logits.shape[1])
    return {
        f"{stage}/loss": cross_entropy(logits, classes),
        f"{stage}/acc": confusion.trace() / len(classes),
        f"{stage}/balanced_acc": balanced_accuracy(confusion),
        f"{stage}/macro_f1": macro_f1(confusion),
    }
