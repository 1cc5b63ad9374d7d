"""Which columns of an edge list hold the ends, the weights and the types."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.headers import HeaderRule, text_above_numbers
from graph_reg.tables.numbers import NUMBER, parse_numbers
from graph_reg.tables.objects import ROWS
from graph_reg.tables.options import Column, Options
from graph_reg.tables.shapes import check_edge_list, check_has_rows
from graph_reg.tables.spelling import folded
from graph_reg.tables.table import Table, as_text, listing, normal

ENDS = ("source", "target")
DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}
_NODE, _PAIR = r"(_?node)?(_?id)?", r"(id|node|vertex|user|n|v)_?"
_NEO4J = r"_id(\(.*\))?_?(\{.*\})?"
_USUAL = {
    "source": rf"(source|src|~?from|start){_NODE}|{_PAIR}(1|a)|u|.*:start{_NEO4J}",
    "target": rf"(target|dst|dest|destination|tgt|~?to|end){_NODE}|{_PAIR}(2|b)|v|.*:end{_NEO4J}",
    "weight": r"(edge_?)?weights?(:\w+)?|w|strength",
}
_USUAL_TYPE = r".*:type|~label|(edge|link|rel|relation|relationship)?_?type|relation(ship)?"
_LEAST_NODES_OF_ALL_PAIRS = 5


@dataclass(frozen=True, eq=False)
class EdgeList:
    """A table of edges, and the names of its columns by role.

    Once it is linked, `nodes` has the number of each source and each target, or -1 to drop it.
    A list that foreign keys have made has their name in `reference`, which is its edges' type.
    """

    table: Table
    roles: dict[str, str]
    nodes: tuple[np.ndarray, ...] = ()
    reference: str = ""

    @property
    def ends(self) -> list[str]:
        return [self.roles[end] for end in ENDS]

    @property
    def is_matrix(self) -> bool:
        return self.ends == ROWS


def header_rule(options: Options, is_id: Callable[[str], bool]) -> HeaderRule:
    def names_columns(row: list[str]) -> bool:
        found = [
            cell
            for role in ENDS
            for cell in row
            if not NUMBER.fullmatch(cell) and _fits(cell, role, getattr(options, role))
        ]
        # Nodes may well be called u and v.
        return len(set(found)) > 1 and not all(map(is_id, found))

    def is_not_data(row: list[str], below: pd.DataFrame) -> bool:
        if any(map(is_id, row[:2])) or below.iloc[:, :2].isin(set(row[:2]) - {""}).any(axis=None):
            return False
        return text_above_numbers(row, below) or not any(map(NUMBER.fullmatch, row))

    return HeaderRule("edges", options.edge_header, names_columns, is_not_data)


def is_usual_end(name: str) -> bool:
    return any(_fits(name, end) for end in ENDS)


def _fits(name: str, role: str, given: Column | None = None) -> bool:
    return bool(re.fullmatch(_USUAL[role], normal(name))) or normal(name) == normal(given or "\0")


def edge_lists(tables: list[Table], options: Options, num_nodes: int) -> list[EdgeList]:
    """A column that the user names need be in only one of the tables."""
    settings = [*ENDS, "weight", "edge_type"] if options.weighted else [*ENDS, "edge_type"]
    given = {role: column for role in settings if (column := getattr(options, role)) is not None}
    in_none = {role for role in given if not any(table.named(given[role]) for table in tables)}
    lists = []
    for table in map(_with_one_target, tables):
        check_has_rows(table, is_optional=True)
        own = [role for role in given if role in in_none or table.named(given[role])]
        is_named = table.matching(_USUAL["source"]) and not table.matching(f"{_PAIR}5")
        if not is_named and "source" not in own and table.names[:2] != ROWS:
            check_edge_list(table, num_nodes)
        stated = {role: table.require(given[role], role) for role in own}
        lists.append(EdgeList(table, _roles(table, stated, options.weighted)))
    return lists


def _with_one_target(table: Table) -> Table:
    """A row of a SIF file lists any number of targets, after its source and its relation."""
    if len(table.names) < 4 or table.has_header or not table.source.lower().endswith(".sif"):
        return table
    cells = table.cells.melt(table.names[:2], ignore_index=False).drop(columns="variable")
    cells = cells[as_text(cells.value) != ""].sort_index(kind="stable")
    return replace(table, cells=cells.set_axis(table.names[:3], axis=1))


def with_ends(table: Table, ends: list[str], options: Options) -> EdgeList:
    return EdgeList(table, _roles(table, dict(zip(ENDS, ends, strict=True)), options.weighted))


def _roles(table: Table, roles: dict[str, str], is_weighted: bool) -> dict[str, str]:
    if table.names[:2] == ROWS:
        roles = roles | dict(zip(ENDS, ROWS, strict=True))
    for role in [role for role in [*ENDS, *["weight"] * is_weighted] if role not in roles]:
        free = [name for name in table.names if name not in roles.values()]
        usual = [name for name in free if _fits(name, role)]
        if len(usual) > 1:
            raise table.ask(f"has several columns that may be the {role}", role, usual)
        if usual:
            roles[role] = usual[0]
        elif role in ENDS and free and (len(table.names) == 2 or not table.has_header):
            # Of two columns, one with the other end's usual name is not this end.
            roles[role] = next((name for name in free if not _fits(name, "target")), free[0])
        elif role in ENDS:
            raise table.ask(f"has no column with a usual name for the {role}", role)
    if roles["source"] == roles["target"]:
        raise table.ask("has one column as both ends of its edges", "target")
    for name in table.matching(_USUAL_TYPE):
        states = normal(name) == "type" and folded(table.text(name)).isin(DIRECTIONS).any()
        roles.setdefault("direction" if states else "edge_type", name)
    return roles


def check_further_columns(edges: EdgeList, options: Options, is_training: bool) -> None:
    """Ask about the linked list's other columns, if one may hold the weights."""
    table = edges.table
    free = [name for name in table.names if name not in edges.roles.values()]
    if not free or not options.weighted or "weight" in edges.roles:
        return
    # Without a header, nothing says whether a third column holds weights or, say, times.
    if not table.has_header and table.text(free[0]).str.contains(r"\d").any():
        problem = f"has the further column(s) {listing(free)}. If they hold no weights"
        raise table.ask(f"{problem}, set --data.weighted false; if they do", "weight")
    if is_training and _are_all_pairs(*edges.nodes):
        names = [name for name in free if parse_numbers(table, name, required=False) is not None]
        if names:
            raise GraphRegError(
                f"{table.source} lists all pairs of its nodes. If a column says which are edges, "
                f"set --data.weight to it ({listing(names)}); if all are, set --data.weighted "
                "false."
            )


def _are_all_pairs(sources: np.ndarray, targets: np.ndarray) -> bool:
    """Of all nodes, or of all sources with all targets."""
    counts = [int(np.count_nonzero(np.bincount(ends + 1))) for ends in (sources, targets)]
    if min(counts) < _LEAST_NODES_OF_ALL_PAIRS or len(sources) < 0.4 * counts[0] * counts[1]:
        return False
    pairs = np.sort([sources, targets], axis=0)[:, sources != targets]
    size = len(np.unique(pairs))
    possible = min(counts[0] * counts[1], size * (size - 1) // 2)
    return (~pd.DataFrame(pairs.T).duplicated()).sum() >= 0.9 * possible
