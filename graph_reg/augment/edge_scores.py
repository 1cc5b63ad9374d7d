"""Scoring pairs of nodes by the dot product of their embeddings, never all pairs at once.

Pairs are the columns of a tensor with two rows.
"""

import torch
from torch import Tensor

from graph_reg.graph import Graph
from graph_reg.graph.ordering import pack, sort_values, unpack

_BLOCK_CELLS = 2**21


def pair_scores(embeddings: Tensor, pairs: Tensor) -> Tensor:
    first, second = (embeddings.index_select(0, nodes) for nodes in pairs)
    return (first * second).sum(dim=1)


def random_non_edges(graph: Graph, draws: int) -> Tensor:
    """Uniform pairs, less those that turn out to be linked."""
    pairs = torch.randint(graph.num_nodes, (2, draws), device=graph.device)
    return pairs[:, ~graph.links(pairs)]


def best_non_edges(graph: Graph, embeddings: Tensor, count: int) -> Tensor:
    """The `count` unlinked pairs of highest score. The time is quadratic, and the memory is not."""
    best, best_scores = graph.pairs[:, :0], embeddings.new_empty(0)
    height = max(1, _BLOCK_CELLS // graph.num_nodes)
    for start in range(0, graph.num_nodes if count else 0, height):
        block = embeddings[start : start + height] @ embeddings[start:].T
        floor = best_scores[-1] if len(best_scores) == count else -torch.inf
        places = (block > floor).triu_(1).nonzero().T
        places = places[:, ~graph.links(places + start)]
        scores = torch.cat([best_scores, block[places[0], places[1]]])
        best_scores, order = scores.topk(min(count, len(scores)))
        best = torch.cat([best, places + start], dim=1)[:, order]
    return best


def likely_non_edges(graph: Graph, embeddings: Tensor, draws: int) -> Tensor:
    """Pairs drawn in proportion to their scores, less repeats and those that are linked.

    With non-negative embeddings, a score is a sum of products over the dimensions. So one can draw
    a dimension, and then each node on its own.
    """
    embeddings = embeddings.cpu() if embeddings.is_mps else embeddings  # It has no float64.
    num_nodes, device, totals = graph.num_nodes, embeddings.device, embeddings.sum(dim=0).double()
    dimensions = _draw(totals.square(), torch.rand(draws, device=device))
    within = (embeddings / totals.clamp_min(1e-30)).T
    # Laid end to end, the dimensions' distributions are one, in which each takes its own stretch.
    stretches = (totals > 0).cumsum(0)
    places = stretches[dimensions] - torch.rand(2, draws, dtype=torch.float64, device=device)
    nodes = _draw(within.flatten(), places / stretches[-1].clamp(min=1)) % num_nodes
    keys = sort_values(pack(*nodes.aminmax(dim=0))).unique_consecutive()
    pairs = torch.stack(unpack(keys)).long().to(graph.device)
    return pairs[:, ~graph.links(pairs)]


def _draw(weights: Tensor, uniform: Tensor) -> Tensor:
    """Indices in proportion to the weights, one for each uniform number."""
    cumulative = weights.cumsum(0)
    drawn = torch.searchsorted(cumulative, uniform.double() * cumulative[-1], right=True)
    return drawn.clamp_(max=len(weights) - 1)
