"""Exact outputs of a model that must see a node's whole neighbourhood at once."""

from collections.abc import Callable

import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.graph import Features, Graph

Model = Callable[[Features, Graph], Tensor]
_TRIAL_NODES = 32


def check_local(model: Model, features: Features, graph: Graph, device: torch.device) -> None:
    """Refuse a model in which nodes affect each other without any edge between them."""
    nodes = torch.arange(min(_TRIAL_NODES, graph.num_nodes))
    among_many, among_few = (
        model(features.select_rows(some).to(device), graph.subgraph(some).without_edges.to(device))
        for some in (nodes, nodes[:2])
    )
    if ((among_many[:2] - among_few).abs() > 1e-3 * among_few.abs().max()).any():
        raise GraphRegError(
            "The model pools over all nodes, as a graph norm or global attention does, so it "
            "cannot be evaluated in chunks; leave batch_size unset, or remove that layer."
        )


def through_subgraphs(
    model: Model,
    reach: int,
    features: Features,
    graph: Graph,
    nodes: Tensor,
    size: int,
    device: torch.device,
) -> Tensor:
    """The outputs of `nodes`, each from a subgraph that holds all within `reach` hops of it.

    Subgraphs outgrow `size` only once a single node has needed more, and then to twice as many:
    otherwise, on a well-connected graph, every node would cost a pass over most of it.
    """
    outputs, start, count = [], 0, size
    while start < len(nodes):
        needed = targets = nodes[start : start + count]
        for hop in range(reach):
            inner, needed = needed, graph.with_senders(needed)
            # The last hop only completes the degrees, and some layers count outgoing edges.
            if hop == reach - 1 and not graph.symmetric:
                receivers = graph.pattern.transposition[0].select_rows(inner).columns
                needed = torch.cat([needed, receivers]).unique()
        if len(needed) > size and len(targets) > 1:
            count = max(1, len(targets) // 2)
            continue
        output = model(features.select_rows(needed).to(device), graph.subgraph(needed).to(device))
        outputs.append(output.cpu()[torch.searchsorted(needed, targets)])
        start += len(targets)
        size = size if len(needed) <= size else 2 * len(needed)
        count = max(1, len(targets) * size // len(needed))
    return torch.cat(outputs)
