"""S-Mixup's new nodes: which nodes are mixed, and how the result is wired (Kim et al. 2023)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graph_reg.graph import Features, Graph, MixedFeatures, Pattern, SparseMatrix
from graph_reg.graph.ordering import (
    kth_largest,
    order_in_groups,
    pack,
    stable_order,
    true_positions,
    unpack,
)


@dataclass(frozen=True, eq=False)
class Pools:
    """Nodes by confidence within their predicted class (§2.2), each pool in order of class."""

    low: Tensor
    middle: Tensor
    high: Tensor


def confidence_pools(classes: Tensor, confidence: Tensor, ratio: float) -> Pools:
    """Each class's least confident `ratio`, its middle 2·`ratio` and its most confident `ratio`."""
    order = order_in_groups(classes, confidence)
    ordered_classes = classes.index_select(0, order)
    sizes = torch.bincount(classes)
    shares = sizes.new_tensor([int(size * ratio + 1e-9) for size in sizes.tolist()])
    starts = sizes.cumsum(0) - sizes
    ranks = torch.arange(len(order), device=order.device)

    def band(first: Tensor, length: Tensor) -> Tensor:
        within = ranks - (starts + first).index_select(0, ordered_classes)
        inside = (within >= 0) & (within < length.index_select(0, ordered_classes))
        return order.index_select(0, true_positions(inside)).long()

    return Pools(
        low=band(torch.zeros_like(shares), shares),
        middle=band(sizes // 2 - shares, 2 * shares),
        high=band(sizes - shares, shares),
    )


def _shuffled(nodes: Tensor, generator: torch.Generator | None) -> Tensor:
    return nodes.index_select(
        0, torch.randperm(len(nodes), generator=generator, device=nodes.device)
    )


def intra_class_pairs(
    pools: Pools, classes: Tensor, generator: torch.Generator | None = None
) -> Tensor:
    """Eq. 3: each confident node beside a random unconfident one of its class; shape (pairs, 2)."""
    low = _shuffled(pools.low, generator)
    low = low.index_select(0, stable_order(classes.index_select(0, low)))
    return torch.stack([pools.high, low], dim=1)


def inter_class_pairs(
    pools: Pools, classes: Tensor, generator: torch.Generator | None = None
) -> Tensor:
    """Eq. 2: random pairs of middling nodes, those of different classes kept; shape (pairs, 2)."""
    pairs = _shuffled(pools.middle, generator).view(-1, 2)
    first, second = classes[pairs].unbind(1)
    return pairs[first != second]


def append_mixed_rows(features: Features, pairs: Tensor, shares: Tensor) -> Features:
    """The features, then a row λ·x_i + (1 − λ)·x_j for each pair (i, j) with shares (λ, 1 − λ)."""
    num_nodes, total = features.shape[0], features.shape[0] + len(pairs)
    rows = torch.arange(total, dtype=torch.int32, device=pairs.device)
    old, new = rows[:num_nodes], rows[num_nodes:]
    pattern = Pattern(
        torch.cat([old, new.repeat_interleave(2)]),
        torch.cat([old, pairs.flatten().int()]),
        (total, num_nodes),
    )
    values = torch.cat([shares.new_ones(num_nodes), shares.flatten()])
    return MixedFeatures(SparseMatrix(pattern, values).__matmul__, total, features)


def select_edges(graph: Graph, scores: Tensor, share: float, highest: bool = True) -> Tensor:
    """Eq. 4: mark the edges whose score is in the highest, or lowest, `share` of all edges.

    Edges far from every label have no gradient at all, and never count as high. `scores` and the
    result have an element for each entry of `graph.pattern`.
    """
    count = round(share * len(graph.neighbors))
    if count == 0:
        return torch.zeros_like(graph.is_edge)
    merits = (scores if highest else -scores).masked_fill(~graph.is_edge, -torch.inf)
    selected = merits >= kth_largest(merits, count)
    return selected & (scores > 0) if highest else selected


def append_mixed_nodes(graph: Graph, pairs: Tensor, inherited: Tensor) -> Graph:
    """The graph with a new node for each pair (§2.3).

    A new node links, both ways and with weight 1, to every node in its parents' rows of
    `graph.pattern` whose entry `inherited` marks.
    """
    links = graph.pattern.select_entries(inherited).select_rows(pairs.flatten())
    new, old = (links.rows >> 1) + graph.num_nodes, links.columns
    if graph.weights is not None:
        # A neighbour of both parents must not weigh 2.
        new, old = unpack(pack(new, old).unique())
    grown = graph.with_edges(torch.cat([old, new]), torch.cat([new, old]), new_nodes=len(pairs))
    return grown.marked(symmetric=graph.symmetric)
