"""PTA: Propagation then Training Adaptively (Dong et al., WWW 2021)."""

import math
from typing import Any

from torch import Tensor, nn

from graph_reg.backbones import Backbone, Wrapper
from graph_reg.core.errors import check_range
from graph_reg.graph import Batch, Features, Graph
from graph_reg.graph.propagation import page_rank
from graph_reg.methods.base import NodeClassifier
from graph_reg.metrics.losses import log_softmax, softmax


def adaptive_loss(log_probabilities: Tensor, soft_labels: Tensor, epoch: int) -> Tensor:
    """Cross-entropy, summed over the nodes, that trusts the model's predictions more each epoch."""
    trust = (log_probabilities.detach() * math.log1p(epoch / 100)).exp()
    return -(soft_labels * trust * log_probabilities).sum() / soft_labels.shape[1]


class SpreadPredictions(Wrapper):
    """The backbone without edges, whose probabilities then spread by personalized PageRank."""

    def __init__(self, backbone: Backbone, steps: int, restart: float) -> None:
        super().__init__(backbone)
        self.steps = steps
        self.restart = restart

    def inputs(self, features: Features, graph: Graph) -> tuple[Features, Graph]:
        return features, graph.without_edges

    def forward(self, features: Features, graph: Graph) -> Tensor:
        own = softmax(super().forward(features, graph))
        return page_rank(graph.gcn_matrix, own, self.steps, self.restart).clamp_min(1e-30).log()


class PTA(NodeClassifier):
    """Trains the backbone without edges on propagated labels, and propagates its predictions.

    Args:
        steps: K, the number of hops.
        restart: α, the share of a node's own row in each step.
        loss_weight: The loss's weight against the decay, which falls on the first layer alone.

    Example:
        >>> predictor = train(PTA(steps=5), data, max_epochs=30)
    """

    needs_whole_graph = True
    trains_through_forward = False

    def __init__(
        self, steps: int = 10, restart: float = 0.1, loss_weight: float = 0.05, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.steps = check_range("steps", steps, 1, 1000)
        self.restart = check_range("restart", restart, 0, 1)
        self.loss_weight = check_range("loss_weight", loss_weight, 0, ends="()")

    def wrapped_backbone(self) -> Backbone:
        return SpreadPredictions(self.backbone, self.steps, self.restart)

    def undecayed_parameters(self) -> list[nn.Parameter]:
        inputs = self.sizes["num_features"]
        return [weight for weight in self.parameters() if not _reads_features(weight, inputs)]

    def soft_labels(self, batch: Batch) -> Tensor:
        """The propagated labels. A row's mass is its node's weight in the loss."""
        spread = labels = batch.train.one_hot(batch.graph.num_nodes, self.sizes["num_classes"])
        for _ in range(self.steps):
            spread = batch.train.overwrite(batch.graph.gcn_matrix @ spread)
            spread = spread.lerp(labels, self.restart)
        return spread if batch.train.class_weights is None else spread * batch.train.class_weights

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        features, graph = self.backbone_inputs(batch.features, batch.graph)
        own = log_softmax(self.backbone(features, graph.without_edges))
        loss = adaptive_loss(own, self.remember(self.soft_labels, batch), self.current_epoch)
        return {"soft_labels": self.loss_weight * loss}


def _reads_features(weight: nn.Parameter, num_features: int) -> bool:
    return nn.parameter.is_lazy(weight) or (weight.dim() == 2 and num_features in weight.shape)
