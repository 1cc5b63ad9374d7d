"""Scores of predictions and of augmentations."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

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


class Consistency(Metric):
    """Eq. 1 of Bo et al. (2022): the validation accuracy of a model trained on augmented data."""

    higher_is_better = True
    correct: Tensor
    total: Tensor

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.add_state("correct", torch.tensor(0), dist_reduce_fx="sum")
        self.add_state("total", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, augmented: Tensor, classes: Tensor) -> None:
        """Add nodes, given that model's class probabilities and their true classes."""
        self.correct += (augmented.argmax(dim=1) == classes).sum()
        self.total += len(classes)

    def compute(self) -> Tensor:
        return self.correct / self.total


class Diversity(Metric):
    """Eq. 2 of Bo et al. (2022): how far that model's predictions are from the plain model's.

    It is a squared Frobenius norm, so it grows with the number of validation nodes.
    """

    higher_is_better = True
    squares: Tensor

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.add_state("squares", torch.tensor(0.0), dist_reduce_fx="sum")

    def update(self, augmented: Tensor, original: Tensor) -> None:
        """Add nodes, given both models' class probabilities."""
        self.squares += (augmented - original).square().sum()

    def compute(self) -> Tensor:
        return self.squares
