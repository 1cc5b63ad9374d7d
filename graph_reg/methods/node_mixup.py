"""Mixup for Node and Graph Classification (Wang et al., WWW 2021): S-Mixup's "Manifold Mixup"."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Beta
from torch.nn.functional import cross_entropy

from graph_reg.backbones import TwoBranchSAGE
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.graph import Batch
from graph_reg.methods.base import NodeClassifier


class NodeMixup(NodeClassifier):
    """Mixes pairs of labelled nodes at the input, and their messages in every layer.

    Args:
        concentration: λ is drawn from Beta(concentration, concentration).
        backbone: TwoBranchSAGE or a subclass, whose layers the mixing reaches into.

    Example:
        >>> predictor = train(NodeMixup(concentration=2.0), data, max_epochs=30)
    """

    backbone: TwoBranchSAGE
    memory_factor = 3.0
    trains_through_forward = False
    search_space = {
        **NodeClassifier.search_space,
        "concentration": [0.5, 1.0, 2.0, 4.0],
    }

    def __init__(
        self,
        concentration: float = 4.0,
        backbone: str | type | nn.Module = "TwoBranchSAGE",
        **kwargs: Any,
    ) -> None:
        super().__init__(backbone=backbone, **kwargs)
        self.concentration = check_range("concentration", concentration, 0, ends="()")

    def build_layers(self, num_features: int, num_classes: int) -> None:
        super().build_layers(num_features, num_classes)
        if not isinstance(self.backbone, TwoBranchSAGE):
            raise GraphRegError("NodeMixup mixes inside its own layers; leave backbone unset.")

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        nodes, classes = batch.train.nodes, batch.train.classes
        share = float(Beta(self.concentration, self.concentration).sample())
        partners = torch.randperm(len(nodes), device=nodes.device)
        inputs = self.backbone_inputs(batch.features, batch.graph)
        logits = self.backbone.mixed(*inputs, nodes, nodes[partners], share)
        own = cross_entropy(logits, classes, batch.train.class_weights)
        other = cross_entropy(logits, classes[partners], batch.train.class_weights)
        return {"mixup": other.lerp(own, share)}
