"""The residual network, with the labels among its inputs (Shi et al. 2021), as a member."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from graph_reg.backbones import Residual
from graph_reg.ensemble.member import State
from graph_reg.ensemble.networks import NetworkMember, Step, with_prior
from graph_reg.ensemble.task import Task
from graph_reg.graph import Batch, Features, Graph, Labels
from graph_reg.metrics.safeguards import default_weight_decay
from graph_reg.targets import Target

_HIDDEN = 16
# Words need dropout and few layers. A few columns need depth to say anything.
_FEW_COLUMNS = 32


class _Network(Residual):
    def __init__(self, num_features: int, target: Target, copies: int) -> None:
        layers, input_dropout = (4, 0.0) if num_features <= _FEW_COLUMNS else (2, 0.5)
        width = len(target.names)
        super().__init__(num_features, width, _HIDDEN, layers, 0.1, input_dropout, copies)
        self.target = target
        marks = width + (target.task in ("tags", "number"))
        self.of_labels = nn.Parameter(0.7 * torch.randn(marks, copies, _HIDDEN))

    def given(self, features: Features, graph: Graph, labels: Labels, shown: Tensor) -> Tensor:
        """The logits, where `shown` says whether each copy may read each of the labels."""
        nodes, own = (
            labels.nodes,
            replace(labels, nodes=torch.arange(len(labels), device=graph.device)),
        )
        marks = self.target.marks(own, len(labels))[:, None] * shown[..., None]
        rows = torch.einsum("nkc,ckh->nkh", marks, self.of_labels).flatten(1)
        extra = rows.new_zeros(graph.num_nodes, rows.shape[1]).index_copy_(0, nodes, rows)
        return self(features, graph, extra)


class ResidualNetwork(NetworkMember):
    """Each step shows the network half of the labels, and trains it on the others."""

    title = "residual network"
    reads_labels = True
    bytes_a_node = 1800

    def network(self, task: Task, copies: int) -> nn.Module:
        return _Network(task.features.shape[1], task.target, copies)

    def weight_decay(self, labels_per_class: float) -> float:
        return default_weight_decay(labels_per_class) / 2

    def hops(self, network: Any, step: Step) -> int | None:
        return len(network.own)

    def trial_share(self, network: Any) -> float:
        return len(network.own) / 8  # Four layers take twice as long as two to learn anything.

    def loss(self, network: Any, batch: Batch, known: Tensor, step: Step) -> Tensor:
        train, is_shown = batch.train, torch.rand(len(known), 1, device=known.device) < 0.5
        logits = network.given(batch.features, batch.graph, train, known & is_shown)
        logits = with_prior(logits.index_select(0, train.nodes).view(*known.shape, -1), step.target)
        return (step.target.losses(logits, train) * (known & ~is_shown)).sum() / (len(known) / 2)

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        network, shown = self.restored(task, state), torch.ones(len(labels), 1, dtype=torch.bool)
        with torch.no_grad():
            logits = network.given(task.features, task.graph, labels, shown)
        return with_prior(logits[nodes], task.target)
