"""Fitted members and their blend, as one backbone."""

from collections.abc import Callable

import torch
from torch import Tensor

from graph_reg.backbones import Backbone
from graph_reg.core.errors import GraphRegError
from graph_reg.ensemble.blending import Blend
from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Features, Graph, Labels

_HOST = torch.device("cpu")


class Ensemble(Backbone):
    """The blend's log-probabilities, plus `offsets` for the classes. It gives no gradient."""

    def __init__(
        self, fitted: list[tuple[Member, State]], blend: Blend, labels: Labels, offsets: Tensor
    ) -> None:
        super().__init__()
        self.fitted = fitted
        self.blend = blend
        self.labels = labels
        self.offsets = offsets

    def forward(self, features: Features, graph: Graph) -> Tensor:
        device = graph.device
        if device != _HOST:
            features, graph = features.to(_HOST), graph.to(_HOST)
        task = Task(features, graph, len(self.offsets), features.shape[1])
        nodes, logits = torch.arange(graph.num_nodes), []
        with torch.no_grad():
            for member, state in self.fitted:
                logits.append(member.logits(task, self.labels, state, nodes))
                task.forget()
        return (self.blend(torch.stack(logits)) + self.offsets).to(device)


class OnOwnGraph(Backbone):
    """An ensemble that gets the `labels` on a graph of their `size` in nodes and entries alone."""

    def __init__(
        self, ensemble: Callable[[Labels, int], Ensemble], labels: Labels, size: tuple[int, int]
    ) -> None:
        super().__init__()
        self.ensemble, self.labels, self.size = ensemble, labels, size

    def forward(self, features: Features, graph: Graph) -> Tensor:
        if torch.compiler.is_exporting() or (
            graph.weights is not None and graph.weights.requires_grad
        ):
            raise GraphRegError(
                "Auto holds trees, so it has no gradient and cannot be exported; train a method "
                "such as NASA for that."
            )
        is_own = (graph.num_nodes, len(graph.pattern)) == self.size
        labels = self.labels.select(torch.full((len(self.labels),), is_own))
        return self.ensemble(labels, graph.num_nodes)(features, graph)
