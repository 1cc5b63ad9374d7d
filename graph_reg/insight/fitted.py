"""A fitted model beside its data. All else in this package is a function of that."""

from dataclasses import dataclass, field
from typing import Protocol

import torch
from torch import Tensor

from graph_reg.backbones.base import Backbone, evaluating
from graph_reg.data import NodeData
from graph_reg.graph import Batch, EvaluationBatch, Labels
from graph_reg.metrics.calibration import TemperatureScaling
from graph_reg.targets import Target
from graph_reg.validation.estimate import Assessment


def open_nodes(needs_prediction: Tensor, labelled: Tensor) -> Tensor:
    """Those that need a prediction and are not labelled. If there is none, all that need one."""
    is_open = needs_prediction.index_fill(0, labelled, False)
    return (is_open if is_open.any() else needs_prediction).nonzero()[:, 0]


class NetworkSource(Protocol):
    transductive: bool
    reads_labels: bool
    cross_validates: bool
    calibration: TemperatureScaling

    @property
    def batch_device(self) -> torch.device: ...
    def network(self, labels: Labels | None = None) -> Backbone: ...
    def evaluate(self, batch: EvaluationBatch) -> Tensor: ...


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Any method, once it has trained. It needs no Trainer.

    Args:
        data: The graph, as the model sees it.
        labels: Those that the model trained on.
        logits: Every node's, calibrated.
        source: What gives the network, to try it on altered graphs.
        calibration: What calibrates that network's logits.
        target: What is predicted, with the calibration's thresholds or interval.
        cross_validated: What its folds showed, if it has cross-validated on this data.
        assessments: What its validation and its test labels show, once that has been asked.
    """

    data: NodeData
    labels: Labels
    logits: Tensor
    source: NetworkSource
    calibration: TemperatureScaling
    target: Target
    cross_validated: Assessment | None = None
    assessments: dict[str, Assessment] = field(default_factory=dict)

    @classmethod
    def of(cls, source: NetworkSource, data: NodeData) -> "FittedModel":
        """A source in evaluation mode, beside data that is presented as in training."""
        labels = data.seen_labels if source.cross_validates else data.train_labels
        if not source.reads_labels:
            labels = labels.select(torch.arange(len(labels) - data.num_new_labels))
        batch, calibration = data.evaluation_batch().to(source.batch_device), source.calibration
        with torch.no_grad():
            logits = calibration(source.evaluate(batch).cpu())
        return cls(data, labels, logits, source, calibration, data.target.calibrated(calibration))

    @property
    def batch(self) -> Batch:
        return Batch(self.data.features, self.data.graph, self.labels)

    @property
    def open_nodes(self) -> Tensor:
        """Those that need a prediction and were not trained on."""
        return open_nodes(torch.tensor(self.data.needs_prediction), self.labels.nodes)

    def logits_of(self, batch: Batch, nodes: Tensor | None = None) -> Tensor:
        """Like `logits`, for an altered graph, whose labels the model may read."""
        batch = batch.to(self.source.batch_device)
        network = self.source.network(batch.train)
        nodes = torch.arange(batch.graph.num_nodes) if nodes is None else nodes
        with torch.no_grad(), evaluating(network):
            logits = network.logits_of(batch.features, batch.graph, nodes.to(batch.graph.device))
        return self.calibration(logits.cpu())

    def class_counts(self) -> list[int]:
        """How many of the `open_nodes` get each class or tag."""
        return self.target.counts(self.logits[self.open_nodes])
