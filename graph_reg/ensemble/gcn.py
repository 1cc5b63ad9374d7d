"""The GCN with NASA's regularizer, as a member."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from graph_reg.augment.neighbor_replace import neighbor_replace
from graph_reg.backbones.residual import SideBySide
from graph_reg.ensemble.member import State
from graph_reg.ensemble.networks import NetworkMember, Step, with_prior
from graph_reg.ensemble.task import Task
from graph_reg.graph import Batch, Features, Graph, Labels, dropout
from graph_reg.metrics.losses import log_softmax, neighbor_constrained_loss
from graph_reg.metrics.safeguards import (
    align_class_shares,
    automatic_alignment,
    default_weight_decay,
    scarcity,
)

_HIDDEN, _DROPOUT = 32, 0.5
_ALPHA, _TEMPERATURE, _REPLACED = 0.5, 0.4, 0.5
_WARM_UP, _RAMP = 0.25, 0.1
# Other members serve graphs on which the regularizer harms, so this one keeps it up for so many
# times as many labels as a lone model would.
_LABELS_FACTOR_OF_ALPHA, _LABELS_FACTOR_OF_DECAY = 10, 3
# A regularizer that is weaker than this is not worth its time.
_LEAST_ALPHA = 0.15
# It takes the whole graph, so it acts in one of so many steps, that much more (Karras et al. 2020).
_EVERY = 3


class _Network(nn.Module):
    def __init__(self, num_features: int, num_classes: int, copies: int) -> None:
        super().__init__()
        self.first = SideBySide(num_features, _HIDDEN, copies)
        self.second = SideBySide(_HIDDEN, num_classes, copies)

    def forward(self, features: Features, graph: Graph) -> Tensor:
        rate = _DROPOUT if self.training else 0.0
        first, second = graph.by_layer(graph.gcn_matrix, 2)
        hidden = first @ (features.dropout(rate) @ self.first.weight.flatten(1))
        hidden = dropout(hidden.add_(self.first.bias.flatten()).relu_(), rate)
        return second @ self.second(hidden)


def _weight_of_regularizer(step: Step) -> float:
    alpha = _ALPHA * scarcity(step.labels_per_class / _LABELS_FACTOR_OF_ALPHA)
    if step.target.task != "classes" or alpha < _LEAST_ALPHA or step.epoch % _EVERY:
        return 0
    return _EVERY * alpha * min(1, max(0, step.epoch / step.epochs - _WARM_UP) / _RAMP)


class RegularizedGCN(NetworkMember):
    """A two-layer GCN under NASA's loss, with our warm-up and alignment."""

    title = "regularized GCN"
    bytes_a_node = 900

    def network(self, task: Task, copies: int) -> nn.Module:
        return _Network(task.features.shape[1], task.num_classes, copies)

    def weight_decay(self, labels_per_class: float) -> float:
        return default_weight_decay(labels_per_class / _LABELS_FACTOR_OF_DECAY)

    def hops(self, network: Any, step: Step) -> int | None:
        return None if _weight_of_regularizer(step) else 2

    def loss(self, network: Any, batch: Batch, known: Tensor, step: Step) -> Tensor:
        weight = _weight_of_regularizer(step)
        graph = neighbor_replace(batch.graph, _REPLACED) if weight else batch.graph
        # These have the shape (nodes, copies, classes), and the labels (labels, copies, classes).
        logits = network(batch.features, graph).unflatten(1, network.second.bias.shape)
        if batch.train.values is not None:
            losses = step.target.losses(
                with_prior(logits[batch.train.nodes], step.target), batch.train
            )
            return ((losses * known).sum(dim=0) / known.sum(dim=0).clamp(min=1)).sum()
        log_probabilities = log_softmax(logits)
        labels = step.target.encoded(batch.train)[:, None] * known[..., None]
        labels /= labels.sum(dim=(0, 2), keepdim=True).clamp(min=1)
        supervised = -(labels * log_probabilities[batch.train.nodes]).sum()
        if not weight:
            return supervised
        strength = automatic_alignment(step.labels_per_class, step.has_fair_shares)
        align = partial(align_class_shares, shares=labels.sum(dim=0), strength=strength)
        neighbor = neighbor_constrained_loss(log_probabilities, graph, _TEMPERATURE, adjust=align)
        return supervised + weight * neighbor

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        with torch.no_grad():
            return with_prior(
                self.restored(task, state)(task.features, task.graph)[nodes], task.target
            )
