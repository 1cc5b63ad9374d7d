"""The residual network, with the labels among its inputs (Shi et al. 2021), as a member."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from graph_reg.backbones import Residual
from graph_reg.ensemble.member import State
from graph_reg.ensemble.networks import NetworkMember, Step
from graph_reg.ensemble.task import Task
from graph_reg.graph import Batch, Features, Graph, Labels
from graph_reg.metrics.safeguards import default_weight_decay

_HIDDEN = 16
# Words need dropout and few layers. A few columns need depth to say anything.
_FEW_COLUMNS = 32


class _Network(Residual):
    def __init__(self, num_features: int, num_classes: int, copies: int) -> None:
        layers, input_dropout = (4, 0.0) if num_features <= _FEW_COLUMNS else (2, 0.5)
        super().__init__(num_features, num_classes, _HIDDEN, layers, 0.1, input_dropout, copies)
        self.of_labels = nn.Parameter(0.7 * torch.randn(num_classes, copies, _HIDDEN))

    def given(self, features: Features, graph: Graph, nodes: Tensor, shown: Tensor) -> Tensor:
        """The logits, where `shown` has the class of each of `nodes` for each copy, or -1."""
        marks = one_hot(shown + 1, len(self.of_labels) + 1)[..., 1:].float()
        rows = torch.einsum("nkc,ckh->nkh", marks, self.of_labels).flatten(1)
        extra = rows.new_zeros(graph.num_nodes, rows.shape[1]).index_copy_(0, nodes, rows)
        return self(features, graph, extra)


class ResidualNetwork(NetworkMember):
    """Each step shows the network half of the labels, and trains it on the others."""

    title = "residual network"
    reads_labels = True
    bytes_a_node = 1800

    def network(self, task: Task, copies: int) -> nn.Module:
        return _Network(task.features.shape[1], task.num_classes, copies)

    def weight_decay(self, labels_per_class: float) -> float:
        return default_weight_decay(labels_per_class) / 2

    def loss(self, network: Any, batch: Batch, known: Tensor, step: Step) -> Tensor:
        nodes, is_shown = batch.train.nodes, torch.rand(len(known), 1, device=known.device) < 0.5
        logits = network.given(batch.features, batch.graph, nodes, known.where(is_shown, -1))
        logits = logits.index_select(0, nodes).view(known.numel(), -1)
        asked = known.where(~is_shown, -1).flatten()
        return cross_entropy(logits, asked, ignore_index=-1, reduction="sum") / (len(known) / 2)

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        network, shown = self.restored(task, state), labels.classes[:, None]
        with torch.no_grad():
            return network.given(task.features, task.graph, labels.nodes, shown)[nodes]
