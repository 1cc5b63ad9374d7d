"""Scores of an augmentation."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric


class Consistency(Metric):
    """Eq. 1 of Bo et al. (2022): the validation accuracy of a model trained on augmented data.

    It takes probabilities of shape (nodes, classes), and classes of shape (nodes,).

    Example:
        >>> Consistency()(torch.eye(2), torch.tensor([0, 0]))
        tensor(0.5000)
    """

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

    It takes two tensors of probabilities, of shape (nodes, classes).

    Example:
        >>> Diversity()(torch.eye(2), torch.full((2, 2), 0.5))
        tensor(1.)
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
