"""Multi-stage self-training (Sun, Lin and Zhu 2020): confident predictions become labels."""

from typing import Any

import torch
from torch import Tensor

from graph_reg import Batch, NodeClassifier
from graph_reg.graph import Labels


class StagedSelfTraining(NodeClassifier):
    """After each stage, the most confident nodes of each class join the training labels.

    Args:
        stage_epochs: The length of a stage.
        per_class: How many nodes each class gains after a stage.
    """

    needs_whole_graph = True

    def __init__(self, stage_epochs: int = 50, per_class: int = 30, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stage_epochs = stage_epochs
        self.per_class = per_class
        self.labels: Labels | None = None  # A checkpoint keeps it, so a resumed run has it too.

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if self.labels is None:
            self.labels = batch.train
        elif self.current_epoch % self.stage_epochs == 0:
            self.labels = self.extended(self.labels, batch)
        self.record({"staged/labels": len(self.labels)})
        return {"cross_entropy": self.labels.cross_entropy(self(batch.features, batch.graph))}

    @torch.no_grad()
    def extended(self, labels: Labels, batch: Batch) -> Labels:
        probabilities = self.eval()(batch.features, batch.graph).softmax(dim=1)
        self.train()
        confidence, predicted = probabilities.max(dim=1)
        predicted[labels.nodes] = -1
        for label in range(probabilities.shape[1]):
            nodes = (predicted == label).nonzero().squeeze(1)
            nodes = nodes[confidence[nodes].argsort(descending=True)[: self.per_class]]
            labels = labels.extended(nodes, predicted[nodes])
        return labels
