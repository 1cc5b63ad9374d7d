"""Exact outputs of a model that must see a node's whole neighbourhood at once."""

from collections.abc import Callable

import torch
from torch import Tensor

from graph_reg.graph import Features, Graph


def through_subgraphs(
    model: Callable[[Features, Graph], Tensor],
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
        for _ in range(reach):
            needed = graph.reach(needed)
        if len(needed) > size and len(targets) > 1:
            count = max(1, len(targets) // 2)
            continue
        output = model(features.select_rows(needed).to(device), graph.subgraph(needed).to(device))
        outputs.append(output.cpu()[torch.searchsorted(needed, targets)])
        start += len(targets)
        size = size if len(needed) <= size else 2 * len(needed)
        count = max(1, len(targets) * size // len(needed))
    return torch.cat(outputs)
