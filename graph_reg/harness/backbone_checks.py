"""Trying a backbone on the real data, to refuse it before training and not in the midst of it."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from graph_reg.backbones import Backbone
from graph_reg.backbones.base import evaluating
from graph_reg.core.errors import GraphRegError
from graph_reg.graph import Batch, Features, Graph, conversion

if TYPE_CHECKING:
    from graph_reg.methods import NodeClassifier


def check(method: "NodeClassifier", batch: Batch) -> None:
    _check_settings(method)
    _check_forward(method)
    network = method.network()
    with torch.no_grad(), evaluating(method):
        _check_logits(network(batch.features, batch.graph), batch, method.sizes["num_classes"])
        if batch.nodes is not None:  # It refuses what cannot be evaluated in chunks.
            host = batch.to(torch.device("cpu"))
            network.in_chunks(host.features, host.graph, host.train.nodes[:1], len(batch.nodes))
        inputs = method.backbone_inputs(batch.features, batch.graph)
    _check_edge_use(type(method).__name__, method.backbone, *inputs, method.needs_edges)


def _check_settings(method: "NodeClassifier") -> None:
    given = list(filter(method.is_given, method.unused_settings()))
    problem = f"The backbone, {method.recipe.name}, makes no use of {' and '.join(given)}"
    if given and method.recipe.is_built:
        raise GraphRegError(f"{problem}; set that in the model itself, or pass its class instead.")
    if given:
        warnings.warn(f"{problem}.", stacklevel=1)


def _check_forward(method: "NodeClassifier") -> None:
    hooks = (type(method).forward, type(method).losses)
    own_forward, own_losses = (not hook.__module__.startswith("graph_reg.") for hook in hooks)
    if own_forward and not own_losses and not method.trains_through_forward:
        raise GraphRegError(
            f"{type(method).__name__} overrides forward, which its parent's losses never call; "
            "override losses too, or use backbone_inputs."
        )


def _check_logits(logits: Any, batch: Batch, num_classes: int) -> None:
    wanted = (batch.graph.num_nodes, num_classes)
    found = tuple(logits.shape) if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
    if found != wanted:
        raise GraphRegError(
            f"The backbone gives {found} for {wanted[0]} nodes and {num_classes} classes; make it "
            f"return one tensor of logits, with out_channels={num_classes}."
        )


def _check_edge_use(
    method: str, backbone: Backbone, features: Features, graph: Graph, needs_edges: bool
) -> None:
    """It must use the edges in training if the method needs that, and should use their features."""
    attributes = graph.edge_features
    # One column may be the weights, which every backbone takes.
    if attributes and attributes.rows.shape[1] == 1 and graph.weights is not None:
        attributes = None if conversion.as_weights(attributes.rows) is not None else attributes
    if not needs_edges and attributes is None:
        return
    weights = graph.adjacency.values.clone().requires_grad_()
    rows = (attributes.rows if attributes else weights).detach().requires_grad_()
    watched = replace(attributes, rows=rows) if attributes else graph.edge_features
    buffers = {buffer: buffer.clone() for buffer in backbone.buffers()}
    logits = backbone(features, Graph(graph.pattern, weights, watched))
    of_weights, of_rows = torch.autograd.grad(logits.sum(), [weights, rows], allow_unused=True)
    for buffer, before in buffers.items():  # Batch norm must not learn from this pass.
        buffer.copy_(before)
    if needs_edges and of_weights is None:
        raise GraphRegError(
            f"{method} works on edges, and this backbone gives no gradient for edge weights in "
            "training; use a message-passing one, such as GCN."
        )
    if attributes and of_rows is None:
        width = rows.shape[1]
        warnings.warn(
            f"edge_attr is unused: the backbone takes no edge features. To use its {width} "
            f"column(s), set backbone to GAT and backbone_args to {{edge_dim: {width}}}.",
            stacklevel=1,
        )
