"""The edge lists."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.headers import HeaderRule, text_above_numbers
from graph_reg.tables.nodes import in_space
from graph_reg.tables.numbers import NUMBER, parse_numbers
from graph_reg.tables.options import Column, Options
from graph_reg.tables.table import Table, canonical, folded, listing, normal

MAX_TYPES = 32
_NODE, _PAIR = r"(_?node)?(_?id)?", r"(id|node|vertex|user|n|v)_?"
_NEO4J = r"_id(\(.*\))?_?(\{.*\})?"
_USUAL = {
    "source": rf"(source|src|~?from|start){_NODE}|{_PAIR}(1|a)|u|.*:start{_NEO4J}",
    "target": rf"(target|dst|dest|destination|tgt|~?to|end){_NODE}|{_PAIR}(2|b)|v|.*:end{_NEO4J}",
    "weight": r"(edge_?)?weights?(:\w+)?|w|strength",
}
_USUAL_TYPE = r".*:type|~label|(edge|link|rel|relation|relationship)?_?type|relation(ship)?"
_DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}
# Weights whose standard deviation is so many times their mean would drown most edges.
_HEAVY_TAIL = 1.5


@dataclass(frozen=True)
class EdgeList:
    """A table of edges, and the names of its columns by role."""

    table: Table
    roles: dict[str, str]

    def ends(self, spaced: bool = False) -> list[pd.Series]:
        names = self.roles["source"], self.roles["target"]
        return [in_space(self.table.text(n), n) if spaced else self.table.text(n) for n in names]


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


@dataclass(frozen=True, eq=False)
class Edges:
    """All edge lists together. Without any, `adjacency` and `rules` are None."""

    adjacency: scipy.sparse.csr_array | None
    is_undirected: bool
    counts: np.ndarray
    """The log of each node's number of edges of each type; no column if there is just one type."""
    rules: EdgeRules | None
    report: list[str]


def header_rule(options: Options, is_id: Callable[[str], bool]) -> HeaderRule:
    def names_columns(row: list[str]) -> bool:
        found = [
            cell
            for role, given in (("source", options.source), ("target", options.target))
            for cell in row
            if not NUMBER.fullmatch(cell) and _fits(cell, role, given)
        ]
        # Nodes may well be called u and v.
        return len(set(found)) > 1 and not all(map(is_id, found))

    def is_not_data(row: list[str], below: pd.DataFrame) -> bool:
        if any(map(is_id, row[:2])) or below.iloc[:, :2].isin(set(row[:2]) - {""}).any(axis=None):
            return False
        return text_above_numbers(row, below) or not any(map(NUMBER.fullmatch, row))

    return HeaderRule("edges", options.edge_header, names_columns, is_not_data)


def _fits(name: str, role: str, given: Column | None = None) -> bool:
    return bool(re.fullmatch(_USUAL[role], normal(name))) or normal(name) == normal(given or "\0")


def edge_list(table: Table, options: Options, among: list[Table], num_nodes: int) -> EdgeList:
    """Find the columns. One that the user names need be in only one of the tables `among`."""
    rows, width = table.cells.shape
    is_square = width >= 5 and abs(rows - width) <= 1 and (abs(rows - num_nodes) <= 1 or width > 20)
    if is_square and not table.matching(_USUAL["source"]):
        raise GraphRegError(
            f"{table.source} looks like an adjacency matrix, with {rows} rows and {width} columns; "
            "give --data.edges a list with a row for each edge: source, target and any weight."
        )
    wanted = ["source", "target", "weight"] if options.weighted else ["source", "target"]
    given = {role: getattr(options, role) for role in [*wanted, "edge_type"]}
    roles = {
        role: table.require(column, role)
        for role, column in given.items()
        if column is not None and (table.named(column) or not any(t.named(column) for t in among))
    }
    for role in [role for role in wanted if role not in roles]:
        free = [name for name in table.names if name not in roles.values()]
        usual = [name for name in free if _fits(name, role)]
        if len(usual) > 1:
            raise table.ask(f"has several columns that may be the {role}", role, usual)
        if usual:
            roles[role] = usual[0]
        elif role == "weight":
            # Without a header, nothing says whether a third column holds weights or, say, times.
            if not table.has_header and free and (table.text(free[0]) != "{}").any():
                problem = f"has the further column(s) {listing(free)}. If they hold no weights"
                raise table.ask(f"{problem}, set --data.weighted false; if they do", "weight")
        elif free and (width == 2 or not table.has_header):
            # Of two columns, one with the other end's usual name is not this end.
            roles[role] = next((name for name in free if not _fits(name, "target")), free[0])
        else:
            raise table.ask(f"has no column with a usual name for the {role}", role)
    if roles["source"] == roles["target"]:
        raise table.ask("has one column as both ends of its edges", "target")
    for name in table.matching(_USUAL_TYPE):
        states = normal(name) == "type" and folded(table.text(name)).isin(_DIRECTIONS).any()
        roles.setdefault("direction" if states else "edge_type", name)
    return EdgeList(table, roles)


def positions(ends: pd.Series, ids: pd.Series) -> np.ndarray:
    """Each end's node, or -1. Another spelling counts, if only one node's id has it."""
    found = pc.index_in(pa.array(ends), pa.array(ids)).fill_null(-1).to_numpy().copy()
    if (found < 0).any():
        spellings = canonical(ids).drop_duplicates(keep=False)
        places = pd.Index(spellings).get_indexer(canonical(ends[found < 0]))
        found[found < 0] = np.append(spellings.index, -1)[places]
    return found


def read_edges(
    lists: list[EdgeList],
    options: Options,
    nodes_source: str,
    ids: pd.Series,
    spaced: bool,
    trained: EdgeRules | None,
) -> Edges:
    """The edges among the nodes of these `ids`, which are `spaced` if they have id spaces."""
    if not lists:
        report = [f"No edge list: each node joins its {options.neighbors} nearest by features"]
        return Edges(None, True, np.empty((len(ids), 0)), None, report)
    rules = trained or EdgeRules()
    matrices, typed, report, is_undirected = [], [], [], True
    leaking = np.flatnonzero(ids.isin(rules.leaking_nodes))
    for number, edges in enumerate(lists):
        table, roles = edges.table, edges.roles
        with ThreadPoolExecutor() as threads:  # This is most of the work, and Arrow frees the GIL.
            ends = list(threads.map(positions, edges.ends(spaced), [ids, ids]))
        for role, found in zip(("source", "target"), ends, strict=True):
            remedy = f"add it to {nodes_source}, remove this edge, or check --data.id"
            table.refuse(found < 0, roles[role], f"no node has the id {{}}; {remedy}")
        one_way, notes = _one_way(edges, options, rules)
        is_undirected &= not one_way.any()
        is_leak = np.isin(ends[0], leaking) | np.isin(ends[1], leaking)
        if "edge_type" in roles or len(lists) > 1:
            column = roles.get("edge_type")
            types = folded(table.text(column)) if column else type_of_list(number)
            rows = pd.DataFrame({"source": ends[0], "target": ends[1], "type": types})
            is_leak |= rows.type.isin(rules.leaking_types).to_numpy()
            typed.append(rows[~is_leak])
        matrices.append(_merge(ends, _weights(edges), one_way, is_leak, len(ids), notes))
        _rescale(matrices[-1].data, rules, notes)
        ignored = dict.fromkeys(table.names, "ignored")
        report += table.report(ignored | {name: role for role, name in roles.items()}, notes)
    adjacency = reduce(scipy.sparse.csr_array.maximum, matrices)
    if trained is None:
        rules = replace(rules, types=_commonest_types(typed))
    return Edges(adjacency, is_undirected, _counts(typed, rules.types, len(ids)), rules, report)


def type_of_list(number: int) -> str:
    """The type of the edges in a list that states none."""
    return f"list {number}"


def _weights(edges: EdgeList) -> np.ndarray | None:
    table, name = edges.table, edges.roles.get("weight")
    if name is None:
        return None
    weights = np.asarray(parse_numbers(table, name, required=True))
    remedy = "correct it, or set --data.weighted false"
    table.refuse(np.isnan(weights), name, f"the weight is missing; {remedy}")
    table.refuse(weights < 0, name, f"the weight {{}} is negative; {remedy}")
    return weights


def _one_way(edges: EdgeList, options: Options, rules: EdgeRules) -> tuple[np.ndarray, list[str]]:
    table, name = edges.table, edges.roles.get("direction")
    if options.directed is None and name is not None:
        stated = table.text(name).str.lower().map(_DIRECTIONS)
        table.refuse(stated.isna(), name, "{} is no direction; write Directed or Undirected")
        return stated.to_numpy(bool), []
    directed, notes = options.directed, []
    snap = re.search(r"(?im)^#\s*(un)?directed\b", "\n".join(table.titles))
    if directed is None and snap and rules.reads_direction_in_title:
        directed = not snap[1]
    elif directed is None:
        notes.append("does not state a direction; set --data.directed true if edges have one")
    return np.full(len(table.cells), bool(directed)), notes


def _merge(
    ends: list[np.ndarray],
    weights: np.ndarray | None,
    one_way: np.ndarray,
    is_leak: np.ndarray,
    size: int,
    notes: list[str],
) -> scipy.sparse.csr_array:
    """Repeated rows add their weights; an undirected edge listed both ways takes the larger."""
    sources, targets = ends
    values = np.ones(len(sources), bool) if weights is None else weights
    loops = (sources == targets) & ~is_leak
    weightless = (values == 0) & ~loops & ~is_leak

    def matrix(rows: np.ndarray) -> scipy.sparse.csr_array:
        rows = rows & ~loops & ~weightless & ~is_leak
        return scipy.sparse.csr_array((values[rows], (targets[rows], sources[rows])), (size, size))

    directed, undirected = matrix(one_way), matrix(~one_way)
    undirected = undirected.maximum(undirected.T)
    counts = {
        "directed edges": directed.nnz,
        "undirected edges": undirected.nnz // 2,
        "self-loops, which every node has anyway": int(loops.sum()),
        "edges of weight 0, left out": int(weightless.sum()),
        "edges that may give the label away, left out": int(is_leak.sum()),
    }
    counts["repeats, merged"] = len(sources) - sum(counts.values())
    notes[:0] = [f"holds {count:,} {what}" for what, count in counts.items() if count]
    return (directed + undirected if directed.nnz else undirected).astype(float, copy=False)


def _rescale(weights: np.ndarray, rules: EdgeRules, notes: list[str]) -> None:
    """To a mean of 1, in place, so that a self-loop weighs as much as a typical edge."""
    if len(weights) == 0 or weights.min() == weights.max():
        weights[:] = 1
        return
    if weights.std() > _HEAVY_TAIL * weights.mean() and rules.ranks_heavy_weights:
        weights[:] = 0.5 + pd.Series(weights).rank(pct=True)
        notes.append("has a few weights that would drown the rest, so only their order is used")
    weights /= weights.mean()


def _commonest_types(typed: list[pd.DataFrame]) -> list[str]:
    if not typed:
        return []
    sizes = pd.concat([edges.type for edges in typed]).value_counts()
    return sorted(sizes.sort_index().nlargest(MAX_TYPES).index) if len(sizes) > 1 else []


def _counts(typed: list[pd.DataFrame], types: list[str], size: int) -> np.ndarray:
    if not types:
        return np.empty((size, 0))
    if not typed:
        raise GraphRegError("The model was trained on several types of edge; keep them apart.")
    edges = pd.concat(typed)
    columns = pd.Index(types, dtype="str").get_indexer(edges.type)
    cells = edges[["source", "target"]].to_numpy(int) * len(types) + columns[:, None]
    counts = np.bincount(cells[columns >= 0].ravel(), minlength=size * len(types))
    return np.log1p(counts).reshape(size, len(types))
