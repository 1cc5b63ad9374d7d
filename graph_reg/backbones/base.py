"""What every backbone offers, and what can be done with any."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from graph_reg.backbones.chunks import check_local, through_subgraphs
from graph_reg.backbones.embeddings import last_layer_input
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.graph import Batch, DenseFeatures, EvaluationBatch, Features, Graph, Labels
from graph_reg.graph.watched import WatchedGraph


def dropout_or(default: float, name: str, rate: float | None) -> float:
    """A rate that a backbone takes besides `dropout`, and that follows it unless it is given."""
    return default if rate is None else check_range(name, rate, 0, 1, ends="[)")


class Backbone(nn.Module):
    """Features and a graph in, logits out. A backbone caches nothing about the graph.

    Example:
        >>> class Smoothed(Backbone):
        ...     def __init__(self, in_channels, out_channels):
        ...         super().__init__()
        ...         self.weight = torch.nn.Parameter(torch.zeros(in_channels, out_channels))
        ...     def forward(self, features, graph):
        ...         return graph.gcn_matrix @ (features @ self.weight)
        >>> predictor = train(NASA(backbone=Smoothed), data, max_epochs=30)
    """

    def forward(self, features: Features, graph: Graph) -> Tensor:
        """The logits, of shape (nodes, classes)."""
        raise NotImplementedError

    def embed(self, features: Features, graph: Graph) -> Tensor:
        """A representation of each node. By default what enters the last layer that has weights."""
        return last_layer_input(self, lambda: self(features, graph), features.shape[1])

    def logits_of(self, features: Features, graph: Graph, nodes: Tensor) -> Tensor:
        """The logits of these nodes."""
        return self(features, graph).index_select(0, nodes)

    def dropped(self, features: Features, rate: float) -> Features:
        """The features under dropout while training, and as they are otherwise."""
        return features.dropout(rate if self.training else 0.0)

    def undecayed_parameters(self) -> list[nn.Parameter]:
        """Those that weight decay spares."""
        return []

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Those with optimizer settings of their own: `{"params": ..., "weight_decay": 0.01}`."""
        return []

    @property
    def reach(self) -> int:
        """How many hops away a node can still affect another's output, through its degree too."""
        raise GraphRegError(
            "The backbone cannot be evaluated in chunks; define its `reach`, or leave batch_size "
            "unset."
        )

    def narrowed(
        self, features: Features, graph: Graph, nodes: Tensor
    ) -> tuple[Features, Graph, Tensor]:
        """Inputs, perhaps smaller, that give `nodes` the same logits; and those nodes' rows."""
        return features, graph, nodes

    def in_chunks(
        self, features: Features, graph: Graph, nodes: Tensor, size: int, embed: bool = False
    ) -> Tensor:
        """The exact logits or embeddings of `nodes`, computed about `size` nodes at a time.

        The arguments and the result are on the host.
        """
        model, device = self.embed if embed else self, next(self.parameters()).device
        check_local(model, features, graph, device)
        return through_subgraphs(model, self.reach, features, graph, nodes, size, device)


class Wrapper(Backbone):
    """A backbone with a method's own steps around it, for a method that predicts with those too."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def inputs(self, features: Features, graph: Graph) -> tuple[Features, Graph]:
        """What the backbone gets in their place."""
        return features, graph

    def forward(self, features: Features, graph: Graph) -> Tensor:
        return self.backbone(*self.inputs(features, graph))

    def embed(self, features: Features, graph: Graph) -> Tensor:
        return self.backbone.embed(*self.inputs(features, graph))


class LabelModel(Protocol):
    def logits(
        self, features: Features, graph: Graph, labels: Labels, nodes: Tensor | None = None
    ) -> Tensor:
        """Those of some nodes, or of all."""

    def check_labels(self, labels: Labels, graph: Graph) -> None:
        """Refuse a graph on which these labels are too few to predict from."""


class WithLabels(Backbone):
    """A model with labels that are known to belong to the graphs that it gets."""

    def __init__(self, model: LabelModel, labels: Labels) -> None:
        super().__init__()
        self.model, self.labels = model, labels

    def forward(self, features: Features, graph: Graph) -> Tensor:
        return self.model.logits(features, graph, self.labels)

    def logits_of(self, features: Features, graph: Graph, nodes: Tensor) -> Tensor:
        return self.model.logits(features, graph, self.labels, nodes)


def network_outputs(
    network: Backbone, batch: EvaluationBatch, nodes: Tensor | None = None, embed: bool = False
) -> Tensor:
    """The exact logits, or embeddings, of some nodes or of all; in chunks if the batch says so."""
    if batch.chunk_size is None:
        outputs = (network.embed if embed else network)(batch.features, batch.graph)
        return outputs if nodes is None else outputs.index_select(0, nodes)
    nodes = torch.arange(batch.graph.num_nodes) if nodes is None else nodes.cpu()
    outputs = network.in_chunks(batch.features, batch.graph, nodes, batch.chunk_size, embed)
    return outputs.to(batch.train.nodes.device)


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Turn dropout off for a while. Layers that were in evaluation mode stay in it."""
    training = [layer for layer in module.modules() if layer.training]
    module.eval()
    try:
        yield
    finally:
        for layer in training:
            layer.training = True


def tiny_inputs(backbone: Backbone, num_features: int) -> tuple[Features, Graph]:
    """Two nodes, on which a pass shows the backbone's shapes."""
    device = next(backbone.parameters()).device
    return DenseFeatures(torch.ones(2, num_features, device=device)), Graph.edgeless(2, device)


def copy_of(backbone: Backbone, num_features: int) -> Backbone:
    """A copy with the same weights, those of lazy layers included."""
    if any(map(is_lazy, backbone.parameters())):
        with evaluating(backbone):
            backbone(*tiny_inputs(backbone, num_features))
    return copy.deepcopy(backbone)


def follow(average: Backbone, leader: Backbone, steps: int, kept: float) -> None:
    """Update a running average of the leader's weights, which keeps the share `kept` of itself."""
    # Early on it keeps less, or it would remember the random first weights.
    share, weights = max(1 - kept, 9 / (9 + steps)), leader.state_dict()
    for name, own in average.state_dict().items():
        if own.is_floating_point():
            own.lerp_(weights[name], share)


def edge_gradients(network: Backbone, batch: Batch) -> tuple[Tensor, Tensor | None]:
    """The logits, and the training loss's gradient in the graph's entries, if it has one."""
    graph = WatchedGraph(batch.graph)
    logits = network(batch.features, graph)
    loss = batch.train.cross_entropy(logits)
    return logits.detach(), torch.autograd.grad(loss, graph.weights, allow_unused=True)[0]
