"""The GCN with NASA's regularizer, as a member."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from graph_reg.augment.neighbor_replace import neighbor_replace
from graph_reg.backbones.side_by_side import SideBySide
from graph_reg.ensemble.member import State
from graph_reg.ensemble.networks import NetworkMember, Step
from graph_reg.ensemble.task import Task
from graph_reg.graph import Batch, Features, Graph, Labels, SparseMatrix, dropout
from graph_reg.losses.strength import automatic_alignment, default_weight_decay, scarcity

_HIDDEN, _DROPOUT = 32, 0.5
_ALPHA, _TEMPERATURE, _REPLACED = 0.5, 0.4, 0.5
_WARM_UP, _RAMP = 0.25, 0.1
# Other members serve graphs on which the regularizer harms, so this one keeps it up for so many
# times as many labels as a lone model would. Once it is weak, it is not worth its time.
_ALPHA_LASTS, _DECAY_LASTS, _LEAST_ALPHA = 10, 3, 0.15


class _Network(nn.Module):
    def __init__(self, num_features: int, num_classes: int, copies: int) -> None:
        super().__init__()
        self.first = SideBySide(num_features, _HIDDEN, copies)
        self.second = SideBySide(_HIDDEN, num_classes, copies)

    def forward(self, features: Features, graph: Graph) -> Tensor:
        rate = _DROPOUT * self.training
        hidden = graph.gcn_matrix @ (features.dropout(rate) @ self.first.weight.flatten(1))
        hidden = dropout(hidden.add_(self.first.bias.flatten()).relu_(), rate)
        return graph.gcn_matrix @ self.second(hidden)


class RegularizedGCN(NetworkMember):
    """A two-layer GCN under NASA's loss, with our warm-up and alignment."""

    title = "regularized GCN"
    bytes_a_node = 900

    def network(self, task: Task, copies: int) -> nn.Module:
        return _Network(task.features.shape[1], task.num_classes, copies)

    def weight_decay(self, labels_per_class: float) -> float:
        return default_weight_decay(labels_per_class / _DECAY_LASTS)

    def loss(self, network: Any, batch: Batch, known: Tensor, step: Step) -> Tensor:
        alpha = _ALPHA * scarcity(step.labels_per_class / _ALPHA_LASTS)
        ramp = min(1, (step.progress - _WARM_UP) / _RAMP) * (alpha >= _LEAST_ALPHA)
        graph = neighbor_replace(batch.graph, _REPLACED) if ramp > 0 else batch.graph
        # Probabilities have the shape (copies, classes, nodes), in which softmax is fastest.
        shape = (*network.second.bias.shape, graph.num_nodes)
        predicted = network(batch.features, graph).T.reshape(shape).log_softmax(dim=1)
        truth = one_hot(known + 1, shape[1] + 1)[..., 1:].permute(1, 2, 0).float()
        truth /= truth.sum(dim=(1, 2), keepdim=True).clamp(min=1)
        supervised = -(truth * predicted[..., batch.train.nodes]).sum()
        if ramp <= 0:
            return supervised
        votes = _spread(graph.mean_matrix, predicted.detach().exp()).clamp_min(1e-30)
        shortfall = truth.sum(dim=2, keepdim=True) / votes.mean(dim=2, keepdim=True)
        votes *= shortfall ** (automatic_alignment(step.labels_per_class) * step.has_fair_shares)
        targets = (votes.clamp_min(1e-30).log() / _TEMPERATURE).softmax(dim=1)
        agreement = (_spread(graph.mean_matrix.T, targets) * predicted).sum()
        return supervised - ramp * alpha * agreement / graph.num_nodes

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        with torch.no_grad():
            return self.restored(task, state)(task.features, task.graph)[nodes]


def _spread(matrix: SparseMatrix, values: Tensor) -> Tensor:
    return (matrix @ values.flatten(0, 1).T).T.reshape(values.shape)
