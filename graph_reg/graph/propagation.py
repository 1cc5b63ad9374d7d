"""Reaching over many hops, one sparse product at a time."""

import torch
from torch import Tensor

from graph_reg.graph.graph import Graph
from graph_reg.graph.ordering import pack, positions_in, ranks_in_groups, sort_values, unpack
from graph_reg.graph.sparse import Pattern, SparseMatrix

# A wide signal spreads several times faster in parts, each of which stays in the CPU's cache.
_CACHED_COLUMNS = 64


def power(matrix: SparseMatrix, signal: Tensor, steps: int) -> Tensor:
    """matrix^steps · signal."""
    for _ in range(steps):
        signal = matrix @ signal
    return signal


def mean_of_powers(matrix: SparseMatrix, signal: Tensor, steps: int) -> Tensor:
    """The mean of matrix^k · signal for k from 0 to `steps`."""
    total = signal
    for _ in range(steps):
        total = (matrix @ total).add_(signal)
    return total / (steps + 1)


def page_rank(matrix: SparseMatrix, signal: Tensor, steps: int, restart: float) -> Tensor:
    """From Z = signal, `steps` times: Z ← (1 − restart) · matrix · Z + restart · signal."""
    if signal.is_cpu and signal.shape[1] > 2 * _CACHED_COLUMNS and not signal.requires_grad:
        parts = (part.contiguous() for part in signal.split(_CACHED_COLUMNS, dim=1))
        return torch.cat([page_rank(matrix, part, steps, restart) for part in parts], dim=1)
    spread = signal
    for _ in range(steps):
        spread = (matrix @ spread).lerp(signal, restart)
    return spread


def propagate_labels(
    graph: Graph, known: Tensor, steps: int, restart: float, prior: Tensor | float = 0.0
) -> Tensor:
    """Each node's class shares once the one-hot rows `known` have spread (Zhou et al. 2003).

    A node that no label reaches gets the shares `prior`.
    """
    scores = page_rank(graph.gcn_matrix, known, steps, restart) + 1e-30 * prior
    return scores / scores.sum(dim=1, keepdim=True).clamp_min(1e-37)


def rings(graph: Graph, centres: Tensor, hops: int, limit: int | None = None) -> list[Pattern]:
    """For each distance from 0 to `hops`, a pattern whose row i lists the nodes that far from i.

    Only the rows of `centres` are filled. A row longer than `limit` is cut to a random sample, and
    the next ring grows from that alone.
    """
    seen = sort_values(pack(centres, centres))
    found = [Pattern(*unpack(seen), graph.pattern.shape)]
    for _ in range(hops):
        step = graph.neighbors.select_rows(found[-1].columns)
        reached = pack(found[-1].rows.index_select(0, step.rows), step.columns)
        reached = sort_values(reached).unique_consecutive()
        reached = reached[positions_in(seen, reached) < 0]
        seen = sort_values(torch.cat([seen, reached]))
        ring = Pattern(*unpack(reached), graph.pattern.shape)
        if limit is not None:
            draws = torch.rand(len(ring), device=graph.device)
            ring = ring.select_entries(ranks_in_groups(ring.rows, draws) < limit)
        found.append(ring)
    return found
