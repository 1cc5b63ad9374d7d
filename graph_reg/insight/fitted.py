"""A fitted model beside its data. All else in this package is a function of that."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, Labels


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Any method, once it has trained. It needs no Trainer.

    Args:
        data: The graph, as the model sees it.
        labels: Those that the model trained on.
        logits: Every node's, calibrated.
        logits_of: The same for an altered graph, whose labels the model may read.
        out_of_fold: If it has cross-validated on this data: the labels, and their logits from
            models that lacked them.
    """

    data: NodeDataModule
    labels: Labels
    logits: Tensor
    logits_of: Callable[[Batch], Tensor]
    out_of_fold: tuple[Labels, Tensor] | None = None

    @property
    def batch(self) -> Batch:
        return Batch(self.data.features, self.data.graph, self.labels)

    @property
    def open_nodes(self) -> Tensor:
        """Those that need a prediction and were not trained on. If there is none, all of them."""
        wanted = torch.tensor(self.data.needs_prediction)
        is_open = wanted.index_fill(0, self.labels.nodes, False)
        return (is_open if is_open.any() else wanted).nonzero()[:, 0]

    def class_counts(self) -> list[int]:
        """How many of the `open_nodes` get each class."""
        predicted = self.logits[self.open_nodes].argmax(dim=1)
        return predicted.bincount(minlength=self.data.num_classes).tolist()
