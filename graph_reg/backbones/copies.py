"""A second set of a backbone's weights."""

import copy

from torch.nn.parameter import is_lazy

from graph_reg.backbones.base import Backbone
from graph_reg.backbones.trial import trial_pass


def copy_of(backbone: Backbone, num_features: int) -> Backbone:
    """A copy with the same weights, those of lazy layers included."""
    if any(map(is_lazy, backbone.parameters())):
        trial_pass(backbone, num_features)
    return copy.deepcopy(backbone)


def follow(average: Backbone, leader: Backbone, steps: int, kept: float) -> None:
    """Update a running average of the leader's weights, which keeps the share `kept` of itself."""
    # Early on it keeps less, or it would remember the random first weights.
    share, weights = max(1 - kept, 9 / (9 + steps)), leader.state_dict()
    for name, own in average.state_dict().items():
        if own.is_floating_point():
            own.lerp_(weights[name], share)
