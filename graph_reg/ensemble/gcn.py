"""The GCN with NASA's regularizer, as a member."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from graph_reg.augment.neighbor_replace import neighbor_replace
from graph_reg.backbones.side_by_side import SideBySide
from graph_reg.ensemble.member import State
from graph_reg.ensemble.networks import NetworkMember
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

    def objective(
        self, network: nn.Module, batch: Batch, known: Tensor
    ) -> Callable[[float], Tensor]:
        # Probabilities have the shape (copies, classes, nodes), in which softmax is fastest.
        shape = (*network.get_parameter("second.bias").shape, batch.graph.num_nodes)
        truth = one_hot(known + 1, shape[1] + 1)[..., 1:].permute(1, 2, 0).float()
        truth /= truth.sum(dim=(1, 2), keepdim=True)
        shares, labels_per_class = truth.sum(dim=2, keepdim=True), len(known) / shape[1]
        alpha = _ALPHA * scarcity(labels_per_class / _ALPHA_LASTS)
        alignment = automatic_alignment(labels_per_class)

        def spread(matrix: SparseMatrix, values: Tensor) -> Tensor:
            return (matrix @ values.flatten(0, 1).T).T.reshape(shape)

        def loss(progress: float) -> Tensor:
            ramp = min(1, (progress - _WARM_UP) / _RAMP) * (alpha >= _LEAST_ALPHA)
            graph = neighbor_replace(batch.graph, _REPLACED) if ramp > 0 else batch.graph
            predicted = network(batch.features, graph).T.reshape(shape).log_softmax(dim=1)
            total = -(truth * predicted[..., batch.train.nodes]).sum()
            if ramp > 0:
                votes = spread(graph.mean_matrix, predicted.detach().exp()).clamp_min(1e-30)
                votes *= (shares / votes.mean(dim=2, keepdim=True)) ** alignment
                targets = (votes.clamp_min(1e-30).log() / _TEMPERATURE).softmax(dim=1)
                agreement = (spread(graph.mean_matrix.T, targets) * predicted).sum()
                total = total - ramp * alpha * agreement / graph.num_nodes
            return total

        return loss

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        with torch.no_grad():
            return self.restored(task, state)(task.features, task.graph)[nodes]
