"""NodeAug's edits: each centre gets its own altered copy of its surroundings (Wang et al. 2020)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graph_reg.graph import Features, Graph, Pattern
from graph_reg.graph.mixed import append_rows
from graph_reg.graph.ordering import pack, positions_in, true_positions
from graph_reg.graph.propagation import rings

LEVELS = 3
MAX_LEVEL_SIZE = 128


@dataclass(frozen=True, eq=False)
class _Surroundings:
    """A row for each centre and each node within three hops of it."""

    owners: Tensor
    nodes: Tensor
    levels: Tensor
    removal: Tensor
    addition: Tensor


def shortfall(scores: Tensor, groups: Tensor) -> Tensor:
    """(max − score) / (max − mean) within each group, and 1 where that is 0 / 0."""
    empty = scores.new_zeros(int(groups.max()) + 1 if len(groups) else 0)
    gaps = empty.scatter_reduce(0, groups, scores, "amax", include_self=False)[groups] - scores
    means = empty.scatter_reduce(0, groups, gaps, "mean", include_self=False)[groups]
    return torch.where(means > 0, gaps / means, 1)


def swap_features(rows: Tensor, nearby: Tensor, strength: float) -> Tensor:
    """Move weak entries of each row to features that are frequent in its row of `nearby`."""
    owners, columns = rows.nonzero().T
    values = rows[owners, columns]
    moved = torch.rand_like(values) < strength * shortfall(values.abs(), owners)
    owners, columns, values = owners[moved], columns[moved], values[moved]
    if len(values) == 0:
        return rows
    turns = torch.arange(len(owners), device=rows.device) - torch.searchsorted(owners, owners)
    odds = nearby - nearby.amin(dim=1, keepdim=True) + 1e-12
    heirs = torch.multinomial(odds, int(turns.max()) + 1, replacement=True)[owners, turns]
    emptied = rows.index_put((owners, columns), values.new_zeros(()))
    return emptied.index_put_((owners, heirs), values, accumulate=True)


def private_copies(
    features: Features, graph: Graph, centres: Tensor, strength: float
) -> tuple[Features, Graph]:
    """The graph, then a copy of each of the ascending `centres`, then copies of their neighbours.

    A centre's copy loses and gains neighbours. Their copies get messages from it and from what is
    left of their own neighbours. The original graph gets none from a copy, and predicts as before.
    """
    around = _surroundings(graph, centres, strength)
    chance = torch.where(around.levels == 1, 1 - around.removal, around.addition)
    inner = true_positions(torch.rand_like(chance) < chance)
    owners, nodes, added = around.owners[inner], around.nodes[inner], around.levels[inner] > 1
    centre_copies = graph.num_nodes + owners
    inner_copies = graph.num_nodes + len(centres) + torch.arange(len(inner), device=graph.device)

    receivers, entries = graph.pattern.entries_of_rows(nodes)
    senders = graph.pattern.columns[entries].long()
    is_centre = senders == centres[owners][receivers]
    removal = _removal_of_edges(around, inner[receivers], senders)
    kept = graph.is_edge[entries] & (is_centre | (torch.rand_like(removal) >= removal))
    senders = torch.where(is_centre, centre_copies[receivers], senders)

    weights = None
    if graph.weights is not None:
        inward = torch.where(added, 1, graph.weights[graph.find(nodes, centres[owners])])
        weights = torch.cat([inward, inward[added], graph.weights[entries[kept]]])
    grown = graph.with_edges(
        torch.cat([inner_copies, centre_copies[added], senders[kept]]),
        torch.cat([centre_copies, inner_copies[added], inner_copies[receivers[kept]]]),
        weights,
        new_nodes=len(centres) + len(inner),
    )

    close = (around.levels > 0) & (around.levels < LEVELS)
    groups = Pattern(around.owners[close], around.nodes[close], (len(centres), graph.num_nodes))
    own_rows = features.select_rows(centres).to_dense()
    stacked = append_rows(features, swap_features(own_rows, features.row_totals(groups), strength))
    rows = torch.cat([torch.arange(stacked.shape[0], device=graph.device), nodes])
    return stacked.select_rows(rows), grown


def _surroundings(graph: Graph, centres: Tensor, strength: float) -> _Surroundings:
    """Edges to nodes of low degree are likelier to go, and edges to hubs likelier to come."""
    found = rings(graph, centres, LEVELS, MAX_LEVEL_SIZE)
    levels = torch.repeat_interleave(torch.tensor(list(map(len, found)), device=graph.device))
    owners = torch.searchsorted(centres, torch.cat([ring.rows for ring in found]).long())
    nodes = torch.cat([ring.columns for ring in found]).long()
    order = pack(owners, nodes).argsort()
    owners, nodes, levels = owners[order], nodes[order], levels[order]
    scores = graph.neighbors.counts[nodes].clamp(min=1).log()
    groups = owners * (LEVELS + 1) + levels
    removal = strength * levels * shortfall(scores, groups)
    addition = torch.where(levels > 1, strength / levels * shortfall(-scores, groups), 0)
    return _Surroundings(owners, nodes, levels, removal, addition)


def _removal_of_edges(around: _Surroundings, receivers: Tensor, senders: Tensor) -> Tensor:
    """An edge goes with the probability of its farther end. Beyond the last level, none goes."""
    ends = positions_in(pack(around.owners, around.nodes), pack(around.owners[receivers], senders))
    farther = torch.where(around.levels[ends] >= around.levels[receivers], ends, receivers)
    return torch.where(ends >= 0, around.removal[farther], 0)
