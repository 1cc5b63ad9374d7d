"""The surroundings of many nodes at once, by distance."""

import torch
from torch import Tensor

from graph_reg.graph.graph import Graph
from graph_reg.graph.ordering import pack, positions_in, ranks_in_groups, sort_values, unpack
from graph_reg.graph.sparse import Pattern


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
