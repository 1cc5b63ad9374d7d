"""A second set of a backbone's weights."""

import copy

import torch
from torch.nn.parameter import is_lazy

from graph_reg.backbones.base import Backbone
from graph_reg.backbones.modes import evaluating
from graph_reg.graph import DenseFeatures, Graph


def copy_of(backbone: Backbone, num_features: int) -> Backbone:
    """A copy with the same weights, those of lazy layers included."""
    if any(map(is_lazy, backbone.parameters())):
        device = next(backbone.parameters()).device
        features = DenseFeatures(torch.ones(2, num_features, device=device))
        with evaluating(backbone):
            backbone(features, Graph.edgeless(2, device))
    return copy.deepcopy(backbone)


def follow(average: Backbone, leader: Backbone, steps: int, kept: float) -> None:
    """Update a running average of the leader's weights, which keeps the share `kept` of itself."""
    # Early on it keeps less, or it would remember the random first weights.
    share, weights = max(1 - kept, 9 / (9 + steps)), leader.state_dict()
    for name, own in average.state_dict().items():
        if own.is_floating_point():
            own.lerp_(weights[name], share)
