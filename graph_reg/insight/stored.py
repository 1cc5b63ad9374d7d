"""Predicting from a checkpoint of tables without Lightning and PyG, which take long to import."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from graph_reg.backbones.base import Backbone, WithLabels, network_outputs
from graph_reg.backbones.gcn import GCN
from graph_reg.core.checkpoint import header
from graph_reg.data import NodeData
from graph_reg.ensemble import MEMBERS, Ensemble
from graph_reg.graph import HOST, EvaluationBatch, Labels
from graph_reg.insight.fitted import FittedModel
from graph_reg.metrics.calibration import TemperatureScaling


@dataclass(eq=False)
class StoredModel:
    """Auto's ensemble of built-in members, or the GCN of a method that predicts with that alone."""

    model: Ensemble | Backbone
    calibration: TemperatureScaling
    batch_device: torch.device
    reads_labels: bool
    cross_validates: bool
    transductive = False

    @classmethod
    def of(cls, checkpoint: dict[str, Any], device: torch.device = HOST) -> "StoredModel | None":
        """None if the checkpoint needs the code of its module."""
        saved, settings = header(checkpoint), checkpoint["hyper_parameters"]
        calibration = TemperatureScaling.from_values(saved["calibration"])
        if saved["data_class"] != "graph_reg.TableDataModule":
            return None
        if "gcn" in checkpoint:
            network, weights = GCN(**checkpoint["gcn"]), checkpoint["state_dict"]
            network.load_state_dict({n: weights[f"backbone.{n}"] for n in network.state_dict()})
            return cls(network.to(device).eval(), calibration, device, False, False)
        if saved["model_class"] != "graph_reg.Auto" or not checkpoint["ensemble"]:
            return None
        names = [*settings["members"], *settings["extra_members"]]
        if not all(isinstance(name, str) and name in MEMBERS for name in names):
            return None
        ensemble = Ensemble.from_state([MEMBERS[name]() for name in names], checkpoint["ensemble"])
        return cls(ensemble, calibration, HOST, True, True)

    def fitted_on(self, data: NodeData) -> FittedModel:
        if isinstance(self.model, Backbone):
            return FittedModel.of(self, data)
        self.model.check_labels(data.seen_labels, data.graph)
        ensemble = self.model.reblended(data.features, data.graph, data.seen_labels)
        return FittedModel.of(replace(self, model=ensemble), data)

    def network(self, labels: Labels | None = None) -> Backbone:
        if isinstance(self.model, Backbone):
            return self.model
        assert labels is not None
        return WithLabels(self.model, labels)

    def evaluate(self, batch: EvaluationBatch) -> Tensor:
        return network_outputs(self.network(batch.seen), batch)
