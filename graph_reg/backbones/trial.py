"""Trying a backbone out, on a graph of two nodes, without using up a run's random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from graph_reg.backbones.base import Backbone
from graph_reg.graph import DenseFeatures, Graph


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Turn dropout off for a while."""
    training = module.training
    module.eval()
    try:
        yield
    finally:
        module.train(training)


def trial_pass(backbone: Backbone, num_features: int) -> tuple[Tensor, Tensor]:
    """Some edge weights, and the logits under them."""
    device = next(backbone.parameters()).device
    nodes = torch.arange(2, device=device)
    graph = Graph.from_edges(nodes, nodes.flip(0), 2)
    weights = graph.adjacency.values.clone().requires_grad_()
    features = DenseFeatures(torch.ones(2, num_features, device=device))
    with torch.random.fork_rng(devices=[]), evaluating(backbone):
        return weights, backbone(features, graph.with_weights(weights))


def hears_edges(backbone: Backbone, num_features: int) -> bool:
    """Whether the logits depend on the edges' weights."""
    weights, logits = trial_pass(backbone, num_features)
    return torch.autograd.grad(logits.sum(), weights, allow_unused=True)[0] is not None
