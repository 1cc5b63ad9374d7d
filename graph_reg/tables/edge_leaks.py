"""The edges that give the label away: those of some type, or those to some node."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from graph_reg.tables.edge_lists import EdgeList
from graph_reg.tables.edge_types import type_of_list
from graph_reg.tables.edges import EdgeRules, Edges
from graph_reg.tables.leaks import LeakGuard

# A node that collects cases, as a queue does, has so many times the edges of its neighbours.
_COLLECTS = 3


def without_leaking_edges(
    guard: LeakGuard,
    links: Edges,
    read: Callable[[EdgeRules], Edges],
    lists: list[EdgeList],
    ids: pd.Series,
) -> Edges:
    """The `links`, which it will `read` again under other rules if some leak."""
    if (rules := links.rules) is None or not guard.is_active:
        return links
    files = {type_of_list(number): each.table.source for number, each in enumerate(lists)}
    names = [files.get(kind, kind) for kind in rules.types]
    if found := guard.items(links.counts, "the edges of {}", names):
        leaking = [rules.types[place] for place in found]
        kept = [kind for kind in rules.types if kind not in leaking]
        rules = replace(rules, types=kept if len(kept) > 1 else [], leaking_types=leaking)
        links = read(rules)

    assert links.adjacency is not None
    linked = links.adjacency if links.is_undirected else links.adjacency + links.adjacency.T
    linked = linked.astype(bool)
    degrees = linked.sum(axis=1).astype(float)
    collects = degrees**2 >= _COLLECTS * (linked @ degrees)
    # An ordinary node needs its edges, and folds of whole communities keep the score fair.
    suspects = np.flatnonzero((guard.classes < 0) & (collects | ~guard.is_open))
    keys = ids.iloc[suspects].array
    if found := guard.items(linked[:, suspects], "the edges to {}", keys, may_be_groups=True):
        links = read(replace(rules, leaking_nodes=list(keys[found])))
    return links
