"""PTA: Propagation then Training Adaptively (Dong et al., WWW 2021)."""

import math
from graphlib import TopologicalSorter
from typing import Any

import torch
from torch import Tensor, nn

from graph_reg.backbones import Backbone, Wrapper
from graph_reg.backbones.base import evaluating
from graph_reg.core.errors import check_range
from graph_reg.graph import Batch, DenseFeatures, Features, Graph
from graph_reg.graph.propagation import page_rank
from graph_reg.methods.base import NodeClassifier
from graph_reg.metrics.losses import log_softmax, softmax


def adaptive_loss(log_probabilities: Tensor, soft_labels: Tensor, epoch: int) -> Tensor:
    """Cross-entropy, summed over the nodes, that trusts the model's predictions more each epoch."""
    trust = (log_probabilities.detach() * math.log1p(epoch / 100)).exp()
    return -(soft_labels * trust * log_probabilities).sum() / soft_labels.shape[1]


def first_layer(backbone: Backbone, num_features: int) -> set[Tensor]:
    """The weights that multiply the features themselves, as autograd's record of a pass shows.

    Their shapes cannot tell, since a hidden layer may be as wide as the features.
    """
    device = next(backbone.parameters()).device
    x = torch.ones(2, num_features, device=device, requires_grad=True)
    with torch.enable_grad(), evaluating(backbone):
        unseen: list[Any] = [backbone(DenseFeatures(x), Graph.edgeless(2, device)).grad_fn]
    inputs: dict[Any, list[Any]] = {}
    while unseen:
        step = unseen.pop()
        inputs[step] = [earlier for earlier, _ in step.next_functions if earlier is not None]
        unseen += [earlier for earlier in inputs[step] if earlier not in inputs]

    matrices: dict[Any, set[Tensor]] = {}  # Those that each step depends on, x among them.
    found: set[Tensor] = set()
    for step in TopologicalSorter(inputs).static_order():
        of_inputs = [matrices[earlier] for earlier in inputs[step]]
        is_matrix = hasattr(step, "variable") and step.variable.dim() > 1
        matrices[step] = {step.variable} if is_matrix else set().union(*of_inputs)
        if {x} in of_inputs:
            found = found.union(*(each for each in of_inputs if x not in each))
    return found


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
    search_space = {**NodeClassifier.search_space, "restart": [0.05, 0.1, 0.2]}

    def __init__(
        self, steps: int = 10, restart: float = 0.1, loss_weight: float = 0.05, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.steps = check_range("steps", steps, 1, 1000)
        self.restart = check_range("restart", restart, 0, 1)
        self.loss_weight = check_range("loss_weight", loss_weight, 0, ends="()")
        self._decayed: list[str] | None = None

    def wrapped_backbone(self) -> Backbone:
        return SpreadPredictions(self.backbone, self.steps, self.restart)

    def undecayed_parameters(self) -> list[nn.Parameter]:
        if self._decayed is None:
            first = first_layer(self.backbone, self.sizes["num_features"])
            self._decayed = [name for name, weight in self.named_parameters() if weight in first]
        return [weight for name, weight in self.named_parameters() if name not in self._decayed]

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["first_layer"] = self._decayed  # The optimizer's state follows its groups.

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self._decayed = checkpoint.get("first_layer")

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
