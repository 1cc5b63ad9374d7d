"""Scores of a classifier's predictions."""

import torch
from torch import Tensor


def confusion_matrix(predictions: Tensor, classes: Tensor, num_classes: int) -> Tensor:
    """Counts with a row for each true class and a column for each predicted one."""
    cells = torch.add(predictions, classes, alpha=num_classes)
    return torch.bincount(cells, minlength=num_classes**2).view(num_classes, num_classes)


def macro_f1(confusion: Tensor) -> Tensor:
    """The mean F1 of the classes that occur or are predicted.

    This runs every epoch, where torchmetrics' version would cost as much as a forward pass.
    """
    return (2 * confusion.diagonal() / (confusion.sum(0) + confusion.sum(1))).nanmean()
