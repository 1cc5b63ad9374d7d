"""The edge list."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse
import torch

from graph_reg.data.tables.numbers import NUMBER, parse_numbers
from graph_reg.data.tables.options import Options
from graph_reg.data.tables.reading import HeaderRule, text_above_numbers
from graph_reg.data.tables.table import Column, Table, listing, normal
from graph_reg.graph import Graph

_NODE = r"(_?node)?(_?id)?"
_PAIR = r"(id|node|vertex|user|n|v)_?"
_USUAL = {
    "source": re.compile(rf"(source|src|~?from|start){_NODE}|{_PAIR}(1|a)|u|.*:start_id(\(.*\))?"),
    "target": re.compile(
        rf"(target|dst|dest|destination|tgt|~?to|end){_NODE}|{_PAIR}(2|b)|v|.*:end_id(\(.*\))?"
    ),
    "weight": re.compile(r"(edge_?)?weights?(:\w+)?|w|strength"),
}
_DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}


@dataclass(frozen=True)
class Edges:
    """The graph, its columns' roles, and what became of the rows."""

    graph: Graph
    roles: dict[str, str]
    notes: list[str]


def header_rule(options: Options, ids: pd.Index) -> HeaderRule:
    def names_columns(row: list[str]) -> bool:
        found = [
            cell
            for role, given in (("source", options.source), ("target", options.target))
            for cell in row
            if not NUMBER.fullmatch(cell) and _fits(cell, role, given)
        ]
        # Nodes may well be called u and v.
        return len(set(found)) > 1 and not all(cell in ids for cell in found)

    def is_not_data(row: list[str], below: pd.DataFrame) -> bool:
        if any(cell in ids for cell in row[:2]):
            return False
        return text_above_numbers(row, below) or not any(map(NUMBER.fullmatch, row))

    return HeaderRule("edges", options.edge_header, names_columns, is_not_data)


def _fits(name: str, role: str, given: Column | None) -> bool:
    return bool(_USUAL[role].fullmatch(normal(name))) or normal(name) == normal(given or "\0")


def read_edges(table: Table, options: Options, ids: pd.Index, nodes_source: str) -> Edges:
    roles = _roles(table, options)
    known = pa.array(ids)
    ends = []
    for role in ("source", "target"):
        positions = pc.index_in(pa.array(table.text(roles[role])), known).fill_null(-1).to_numpy()
        remedy = f"add it to {nodes_source} or remove this edge"
        table.refuse(positions < 0, roles[role], f"no node has the id {{}}; {remedy}")
        ends.append(positions)
    weights = _weights(table, roles["weight"]) if "weight" in roles else None
    one_way = _one_way(table, options, roles)
    graph, notes = _merge(ends[0], ends[1], weights, one_way, len(ids))
    if options.directed is None and "direction" not in roles:
        notes.append("does not state a direction; set --data.directed true if edges have one")
    ignored = dict.fromkeys(table.names, "ignored")
    return Edges(graph, ignored | {name: role for role, name in roles.items()}, notes)


def _roles(table: Table, options: Options) -> dict[str, str]:
    given = {"source": options.source, "target": options.target}
    given |= {"weight": options.weight} if options.weighted else {}
    roles = {role: table.require(c, role) for role, c in given.items() if c is not None}
    for role in [role for role in given if role not in roles]:
        free = [name for name in table.names if name not in roles.values()]
        usual = [name for name in free if _fits(name, role, None)]
        if len(usual) > 1:
            raise table.ask(f"has several columns that may be the {role}", role, usual)
        if usual:
            roles[role] = usual[0]
        elif role == "weight":
            _ask_about_weights(table, free)
        elif free and (len(table.names) == 2 or not table.has_header):
            # Of two columns, one with the other end's usual name is not this end.
            roles[role] = next((name for name in free if not _fits(name, "target", None)), free[0])
        else:
            raise table.ask(f"has no column with a usual name for the {role}", role)
    if roles["source"] == roles["target"]:
        raise table.ask("has one column as both ends of its edges", "target")
    for name in table.names:
        if normal(name) == "type" and table.text(name).str.lower().isin(list(_DIRECTIONS)).any():
            roles["direction"] = name
    return roles


def _ask_about_weights(table: Table, free: list[str]) -> None:
    """Without a header, nothing says whether a third column holds weights or, say, times."""
    if not table.has_header and free and (table.text(free[0]) != "{}").any():
        problem = f"has the further column(s) {listing(free)}. If they hold no weights"
        raise table.ask(f"{problem}, set --data.weighted false; if they do", "weight")


def _weights(table: Table, name: str) -> np.ndarray:
    weights = parse_numbers(table, name, required=True)
    assert weights is not None
    remedy = "correct it, or set --data.weighted false"
    table.refuse(np.isnan(weights), name, f"the weight is missing; {remedy}")
    table.refuse(weights < 0, name, f"the weight {{}} is negative; {remedy}")
    return weights


def _one_way(table: Table, options: Options, roles: dict[str, str]) -> np.ndarray:
    if options.directed is not None or "direction" not in roles:
        return np.full(len(table.cells), bool(options.directed))
    stated = table.text(roles["direction"]).str.lower().map(_DIRECTIONS)
    table.refuse(
        stated.isna(), roles["direction"], "{} is no direction; write Directed or Undirected"
    )
    return stated.to_numpy(bool)


def _merge(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
    one_way: np.ndarray,
    size: int,
) -> tuple[Graph, list[str]]:
    """Repeated rows add their weights; an undirected edge listed both ways takes the larger."""
    values = np.ones(len(sources)) if weights is None else weights
    loops, weightless = sources == targets, (values == 0) & (sources != targets)

    def matrix(rows: np.ndarray) -> scipy.sparse.csr_array:
        rows = rows & ~loops & ~weightless
        return scipy.sparse.csr_array((values[rows], (sources[rows], targets[rows])), (size, size))

    directed, undirected = matrix(one_way), matrix(~one_way)
    undirected = undirected.maximum(undirected.T)
    counts = {
        "directed edges": directed.nnz,
        "undirected edges": undirected.nnz // 2,
        "self-loops, which every node has anyway": int(loops.sum()),
        "edges of weight 0, left out": int(weightless.sum()),
    }
    counts["repeats, merged"] = len(sources) - sum(counts.values())
    notes = [f"holds {count:,} {what}" for what, count in counts.items() if count]
    edges = (directed + undirected).tocoo()
    scaled = None
    if weights is not None and edges.nnz and edges.data.min() < edges.data.max():
        # In units of the mean, so that a self-loop weighs as much as a typical edge.
        scaled = torch.from_numpy(edges.data / edges.data.mean()).float()
    graph = Graph.from_edges(torch.from_numpy(edges.row), torch.from_numpy(edges.col), size, scaled)
    return graph.with_symmetry_checked(), notes
