"""A fitted model beside its data. All else in this package is a function of that."""

from dataclasses import dataclass, field
from typing import Protocol

import torch
from torch import Tensor

from graph_reg.backbones.base import Backbone, evaluating
from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, Labels
from graph_reg.metrics.calibration import TemperatureScaling
from graph_reg.targets import Target
from graph_reg.validation.estimate import Assessment


def open_nodes(needs_prediction: Tensor, labelled: Tensor) -> Tensor:
    """Those that need a prediction and are not labelled. If there is none, all that need one."""
    is_open = needs_prediction.index_fill(0, labelled, False)
    return (is_open if is_open.any() else needs_prediction).nonzero()[:, 0]


class NetworkSource(Protocol):
    transductive: bool

    @property
    def batch_device(self) -> torch.device: ...
    def network(self, labels: Labels | None = None) -> Backbone: ...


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

    data: NodeDataModule
    labels: Labels
    logits: Tensor
    source: NetworkSource
    calibration: TemperatureScaling
    target: Target
    cross_validated: Assessment | None = None
    assessments: dict[str, Assessment] = field(default_factory=dict)

    @property
    def batch(self) -> Batch:
        return Batch(self.data.features, self.data.graph, self.labels)

    @property
    def open_nodes(self) -> Tensor:
        """Those that need a prediction and were not trained on."""
        return open_nodes(torch.tensor(self.data.needs_prediction), self.labels.nodes)

    def logits_of(self, batch: Batch) -> Tensor:
        """Like `logits`, for an altered graph, whose labels the model may read."""
        batch = batch.to(self.source.batch_device)
        network = self.source.network(batch.train)
        with torch.no_grad(), evaluating(network):
            return self.calibration(network(batch.features, batch.graph).cpu())

    def class_counts(self) -> list[int]:
        """How many of the `open_nodes` get each class or tag."""
        return self.target.counts(self.logits[self.open_nodes])
