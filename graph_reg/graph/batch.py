"""What a step sees. A training step's batch holds no validation or test label."""

from dataclasses import dataclass, fields
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from graph_reg.graph.features import Features
from graph_reg.graph.graph import Graph


@dataclass(frozen=True, eq=False)
class Labels:
    """Some nodes and their classes."""

    nodes: Tensor
    classes: Tensor

    def __len__(self) -> int:
        return len(self.nodes)

    def cross_entropy(self, logits: Tensor) -> Tensor:
        """The mean loss on these nodes, given the logits of all nodes."""
        return cross_entropy(logits.index_select(0, self.nodes), self.classes)

    def to(self, device: torch.device) -> "Labels":
        return Labels(self.nodes.to(device), self.classes.to(device))


@dataclass(frozen=True, eq=False)
class Batch:
    """A graph, its features and its training labels."""

    features: Features
    graph: Graph
    train: Labels

    def to(self, device: torch.device) -> Self:
        if self.graph.device == device:
            return self
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))


@dataclass(frozen=True, eq=False)
class EvaluationBatch(Batch):
    """A batch that also holds the validation labels, or the test labels."""

    held_out: Labels
