"""The linked edge lists as one adjacency matrix."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.tables import edge_types
from graph_reg.tables.edge_lists import DIRECTIONS, EdgeList
from graph_reg.tables.ids import Ids
from graph_reg.tables.numbers import parse_numbers
from graph_reg.tables.options import Options
from graph_reg.tables.spelling import folded
from graph_reg.tables.table import normal

# Weights whose standard deviation is so many times their mean would drown most edges.
_HEAVY_TAIL = 1.5
# Below 2 to this power, even the sum of their squares is finite.
_LARGEST_EXPONENT = 400
_SCALE_POINTS = 2000


@dataclass(frozen=True)
class EdgeRules:
    """How the edges of training were read. Models of format 1 have both switches off."""

    types: list[str] = field(default_factory=list)
    """The types whose edges are counted for each node."""
    reads_direction_in_title: bool = True
    ranks_heavy_weights: bool = True
    leaking_types: list[str] = field(default_factory=list)
    leaking_nodes: list[str] = field(default_factory=list)
    """The edges of these types, and of the nodes with these ids, are left out."""
    lists: list[edge_types.KnownList] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    """Those of the lists that foreign keys made."""


class Part(NamedTuple):
    """One list: which rows are edges, of what types, and what the user should know of it."""

    edges: EdgeList
    is_kept: np.ndarray
    types: pd.Series | str
    is_directed: bool
    notes: list[str]

    def report(self, column_roles: dict[str, str]) -> list[str]:
        table = self.edges.table
        if self.edges.reference and len(table.names) == 2:
            return [
                f"{table.source}, column {self.edges.ends[1]}: {'; '.join(self.notes or ['blank'])}"
            ]
        found = {name: column_roles.get(normal(name), "ignored") for name in table.names}
        return table.report(found | {n: role for role, n in self.edges.roles.items()}, self.notes)


@dataclass(frozen=True, eq=False)
class Edges:
    """All edge lists together. Without any, `adjacency` and `rules` are None."""

    adjacency: scipy.sparse.csr_array | None
    is_undirected: bool
    counts: np.ndarray
    """The log of each node's number of edges of each type; no column if there is just one type."""
    rules: EdgeRules | None
    parts: list[Part]
    weight_scales: dict[int | str, np.ndarray] = field(default_factory=dict)
    """For each list, the logarithms of some weights above what they have become."""


def read_edges(
    lists: list[EdgeList],
    options: Options,
    ids: Ids,
    trained: EdgeRules | None,
    given_scales: dict[int | str, np.ndarray] | None = None,
) -> Edges:
    """A few edges cannot show the scale of their weights, so that may be given."""
    size = len(ids.keys)
    if not lists:
        return Edges(None, True, np.empty((size, 0)), None, [])
    rules = trained or EdgeRules()
    matrices, typed, parts = [], [], []
    scales: dict[int | str, np.ndarray] = {}
    is_leaking = ids.keys.isin(rules.leaking_nodes).to_numpy()
    files = [edges for edges in lists if not edges.reference]  # They come first.
    numbers = range(len(files))
    places: list[Any] = [
        *(edge_types.list_numbers(files, rules.lists, ids.hashes) if rules.lists else numbers),
        *(edges.reference for edges in lists[len(files) :]),
    ]
    for place, edges in zip(places, lists, strict=True):
        table, roles, (sources, targets) = edges.table, edges.roles, edges.nodes
        one_way, notes = _one_way(edges, options, rules)
        is_unlisted = (sources < 0) | (targets < 0)
        is_leak = (is_leaking[sources] | is_leaking[targets]) & ~is_unlisted
        column = roles.get("edge_type")
        types = (
            folded(table.text(column))
            if column
            else edges.reference or edge_types.type_of_list(place)
        )
        if column or edges.reference or len(lists) > 1:
            rows = pd.DataFrame({"source": sources, "target": targets, "type": types})
            is_leak |= rows.type.isin(rules.leaking_types).to_numpy() & ~is_unlisted
            typed.append(rows[~is_leak & ~is_unlisted])
        left_out = {
            "to nodes that are not listed": is_unlisted,
            "that may give the label away": is_leak,
        }
        weights, exponent = _weights(edges)
        matrices.append(_merge(edges, weights, one_way, left_out, size, notes))
        merged = matrices[-1].data
        if given_scales and place in given_scales and weights is not None:
            merged[:] = np.interp(np.log2(merged) - exponent, *given_scales[place])
        else:
            some = merged[:: len(merged) // _SCALE_POINTS + 1]  # A view, which is scaled too.
            before = np.log2(some) - exponent
            _rescale(merged, rules, notes)
            scales |= {place: np.sort([before, some])} if len(some) else {}
        is_kept = ~is_leak & ~is_unlisted & (True if weights is None else weights > 0)
        parts.append(Part(edges, is_kept, types, bool(one_way.any()), notes))
    if trained is None:
        types = edge_types.commonest_types(typed)
        known = edge_types.known_lists(files, types, ids.hashes)
        rules = replace(rules, types=types, lists=known, references=places[len(files) :])
    counts = edge_types.count_by_type(typed, rules.types, size)
    is_undirected = not any(part.is_directed for part in parts)
    return Edges(_union(matrices), is_undirected, counts, rules, parts, scales)


def _weights(edges: EdgeList) -> tuple[np.ndarray | None, int]:
    """The weights times 2 to some power, and that power."""
    table, name = edges.table, edges.roles.get("weight")
    if name is None:
        return None, 0
    weights = np.asarray(parse_numbers(table, name, required=True))
    remedy = "correct it, or set --data.weighted false"
    table.refuse(np.isnan(weights), name, f"the weight is missing; {remedy}")
    table.refuse(weights < 0, name, f"the weight {{}} is negative; {remedy}")
    # Only their ratios count, and a power of two changes no digit.
    exponent = int(_LARGEST_EXPONENT - np.frexp(weights.max(initial=0))[1])
    return np.ldexp(weights, exponent), exponent


def _one_way(edges: EdgeList, options: Options, rules: EdgeRules) -> tuple[np.ndarray, list[str]]:
    table, name = edges.table, edges.roles.get("direction")
    if options.directed is None and name is not None:
        stated = table.text(name).str.lower().map(DIRECTIONS)
        table.refuse(stated.isna(), name, "{} is no direction; write Directed or Undirected")
        return stated.to_numpy(bool), []
    directed, notes = table.is_directed if options.directed is None else options.directed, []
    snap = re.search(r"(?im)^#\s*(un)?directed\b", "\n".join(table.titles))
    if directed is None and snap and rules.reads_direction_in_title:
        directed = not snap[1]
    elif directed is None:
        notes.append("does not state a direction; set --data.directed true if edges have one")
    return np.full(len(table.cells), bool(directed)), notes


def _merge(
    edges: EdgeList,
    weights: np.ndarray | None,
    one_way: np.ndarray,
    left_out: dict[str, np.ndarray],
    size: int,
    notes: list[str],
) -> Any:
    """Repeated rows add their weights; an undirected edge listed both ways takes the larger."""
    (sources, targets), nodes = edges.nodes, None
    if len(sources) < size:  # One of many short lists must not take as long as the whole graph.
        nodes, ends = np.unique(np.stack(edges.nodes).clip(min=0), return_inverse=True)
        sources, targets = ends.reshape(2, -1)
    values = np.ones(len(sources), bool) if weights is None else weights
    is_kept = ~np.any(list(left_out.values()), axis=0)
    loops = (sources == targets) & is_kept
    weightless = (values == 0) & ~loops & is_kept

    def matrix(rows: np.ndarray) -> scipy.sparse.csr_array:
        rows, shape = (
            rows & is_kept & ~loops & ~weightless,
            (size if nodes is None else len(nodes),),
        )
        return scipy.sparse.csr_array((values[rows], (targets[rows], sources[rows])), shape * 2)

    directed, undirected = matrix(one_way), matrix(~one_way)
    undirected = undirected.maximum(undirected.T)
    counts = {
        "directed edges": directed.nnz,
        "undirected edges": undirected.nnz // 2,
        "self-loops, which every node has anyway": int(loops.sum()),
        "edges of weight 0, left out": int(weightless.sum()),
        **{f"edges {which}, left out": int(rows.sum()) for which, rows in left_out.items()},
    }
    counts["repeats, merged"] = len(sources) - sum(counts.values())
    notes[:0] = [f"holds {count:,} {what}" for what, count in counts.items() if count]
    merged = (directed + undirected if directed.nnz else undirected).astype(float, copy=False)
    if nodes is None:
        return merged
    entries = merged.tocoo()
    return scipy.sparse.coo_array(
        (entries.data, tuple(nodes[np.stack(entries.coords)])), (size, size)
    )


def _union(matrices: list[Any]) -> scipy.sparse.csr_array:
    """An edge that is in several takes its largest weight."""
    if len(matrices) == 1:
        return matrices[0].tocsr()
    if any(matrix.format == "csr" for matrix in matrices):  # Long ones merge faster than they sort.
        half = len(matrices) // 2
        return _union(matrices[:half]).maximum(_union(matrices[half:]))
    entries, shape = [matrix.tocoo() for matrix in matrices], matrices[0].shape
    cells = np.concatenate([np.ravel_multi_index(each.coords, shape) for each in entries])
    order = cells.argsort(kind="stable")
    firsts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    values = np.maximum.reduceat(np.concatenate([each.data for each in entries])[order], firsts)
    return scipy.sparse.csr_array((values, np.unravel_index(cells[order[firsts]], shape)), shape)


def _rescale(weights: np.ndarray, rules: EdgeRules, notes: list[str]) -> None:
    """To a mean of 1, in place, so that a self-loop weighs as much as a typical edge."""
    if len(weights) == 0 or weights.min() == weights.max():
        weights[:] = 1
        return
    if weights.std() > _HEAVY_TAIL * weights.mean() and rules.ranks_heavy_weights:
        weights[:] = 0.5 + pd.Series(weights).rank(pct=True)
        notes.append("has a few weights that would drown the rest, so only their order is used")
    weights /= weights.mean()
