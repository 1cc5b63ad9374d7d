"""Consensus: our own recipe, which adds several views and averaged weights to NASA."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import nll_loss

from graph_reg.backbones.base import copy_of, follow
from graph_reg.core.errors import check_range
from graph_reg.graph import Batch, MixedFeatures, dropout
from graph_reg.methods.nasa import NASA
from graph_reg.metrics.losses import log_softmax, neighbor_constrained_loss, softmax
from graph_reg.metrics.safeguards import align_class_shares

# How fast the class shares follow the predictions during the warm-up.
_SHARE_UPDATE = 0.2


class Consensus(NASA):
    """NASA whose votes come from several noisy views and from the known labels.

    A copy of the backbone trains. The backbone, which alone predicts, is its running average.

    Args:
        views: The number of passes in a step, each with its own dropout and dropped nodes.
        drop_rate: The probability that a view drops a node's features.
        averaging: The share of the average that a step keeps. 0 turns averaging off.
        anchoring: How strongly, from 0 to 1, votes are held to the class shares that the model
            predicted at the end of the warm-up.

    Example:
        >>> predictor = train(Consensus(views=3), data, max_epochs=30)
    """

    supported_tasks = ("classes",)

    def __init__(
        self,
        views: int = 2,
        drop_rate: float = 0.0,
        averaging: float = 0.98,
        anchoring: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.views = check_range("views", views, 1, 100)
        self.drop_rate = check_range("drop_rate", drop_rate, 0, 1, ends="[)")
        self.averaging = check_range("averaging", averaging, 0, 1, ends="[)")
        self.anchoring = check_range("anchoring", anchoring, 0, 1)
        self.memory_factor *= views

    def build_layers(self, num_features: int, num_classes: int) -> None:
        super().build_layers(num_features, num_classes)
        self.learner = copy_of(self.backbone, num_features)
        self.class_shares = nn.Buffer(torch.full((num_classes,), 1 / num_classes))

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit" and self.trainer.world_size > 1:
            self.backbone.requires_grad_(False)  # Or the ranks would wait for its gradients.

    def undecayed_parameters(self) -> list[nn.Parameter]:
        return self.learner.undecayed_parameters()

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        # Within the step the learner is the backbone, to a subclass's losses and hooks too.
        self.backbone, self.learner = self.learner, self.backbone
        try:
            return super().training_step(batch, batch_idx)
        finally:
            self.backbone, self.learner = self.learner, self.backbone

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if self.ramp == 0:
            logits = self(batch.features, batch.graph)
            self.class_shares.lerp_(softmax(logits.detach()).mean(dim=0), _SHARE_UPDATE)
            return {"cross_entropy": batch.train.cross_entropy(logits)}
        view = self.view_of(batch)
        passes = torch.stack([self._noisy_pass(view) for _ in range(self.views)])
        train = view.train

        def adjust(votes: Tensor) -> Tensor:
            anchored = align_class_shares(train.overwrite(votes), self.class_shares, self.anchoring)
            return self.align(anchored, train)

        # Both losses are linear in the log-probabilities, so their mean stands for all passes.
        mean = passes.mean(dim=0)
        neighbor = neighbor_constrained_loss(
            mean,
            self.voters(view),
            self.temperature,
            guesses=train.overwrite(passes.detach().exp().mean(dim=0)),
            adjust=adjust,
            reduction=self.reduction,
        )
        return {
            "cross_entropy": nll_loss(mean[train.nodes], train.classes, train.class_weights),
            "neighbor": self.ramp * self.alpha * neighbor,
        }

    def _noisy_pass(self, view: Batch) -> Tensor:
        """Log-probabilities, without the features of some nodes."""
        # As `drop_nodes` does, but after the projection, which is far narrower than the features.
        kept = dropout(torch.ones(view.graph.num_nodes, 1, device=self.device), self.drop_rate)
        features = MixedFeatures(kept.mul, len(kept), view.features)
        return log_softmax(self(features, view.graph))

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        follow(self.backbone, self.learner, self.global_step, self.averaging)
