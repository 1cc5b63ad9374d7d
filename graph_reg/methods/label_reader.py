"""The base of the methods that have the known labels among their inputs, and no epochs."""

from typing import Any

import torch
from torch import Tensor

from graph_reg.backbones.base import Backbone, LabelModel, WithLabels
from graph_reg.callbacks.protocol import data_of
from graph_reg.core.errors import GraphRegError
from graph_reg.data import NodeDataModule
from graph_reg.graph import HOST, Batch, EvaluationBatch, Features, Graph, Labels
from graph_reg.graph.fingerprint import Fingerprint
from graph_reg.methods.method import Method
from graph_reg.methods.training import ending_on_sigterm


class OnAnyGraph(Backbone):
    """A model that gets the labels of its training only on nodes that are recognised as theirs."""

    def __init__(self, model: LabelModel, fingerprint: Fingerprint) -> None:
        super().__init__()
        self.model, self.fingerprint = model, fingerprint

    def forward(self, features: Features, graph: Graph) -> Tensor:
        labels = self.fingerprint.labels
        if not torch.compiler.is_exporting():  # An exported program cannot branch on values.
            on_host = (features, graph)
            if graph.device != HOST:
                on_host = features.to(HOST), graph.to(HOST)
            labels = self.fingerprint.labels_on(*on_host) or labels.select(torch.arange(0))
            self.model.check_labels(labels, graph)
        return self.model.logits(features, graph, labels.to(graph.device))


class LabelReader(Method):
    """It has no optimizer. Its one training step calls `learn`, and ends the run."""

    needs_whole_graph = reads_labels = True

    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = False

    def learn(self, data: NodeDataModule) -> Labels:
        """Fit the `model`, and return the labels that it predicts from."""
        raise NotImplementedError

    @property
    def model(self) -> LabelModel:
        raise NotImplementedError

    def configure_optimizers(self) -> Any:
        return []

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        if not self.trainer.should_stop:  # Only under `min_epochs` are there further steps.
            data = data_of(self.trainer)
            with ending_on_sigterm(self.trainer):
                self.fingerprint = data.fingerprint(self.learn(data))
        self.trainer.should_stop = True

    def network(self, labels: Labels | None = None) -> Backbone:
        if labels is not None:
            return WithLabels(self.model, labels)
        if self.fingerprint is None:
            raise GraphRegError("The model is untrained; fit it first, or load a checkpoint.")
        return OnAnyGraph(self.model, self.fingerprint)

    def evaluate(
        self, batch: EvaluationBatch, nodes: Tensor | None = None, embed: bool = False
    ) -> Tensor:
        self.model.check_labels(batch.train, batch.graph)
        return super().evaluate(batch, nodes, embed)
