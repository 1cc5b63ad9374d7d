"""Finding the nodes at the ends of the edges, and those that only the edges name."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables.edge_lists import EdgeList
from graph_reg.tables.id_spaces import are_unlike
from graph_reg.tables.ids import NO_NODE, ROUNDED_ID, SEVERAL_NODES, Ids, are_rounded, spelling_for
from graph_reg.tables.labels import are_blanks
from graph_reg.tables.options import Options
from graph_reg.tables.spelling import canonical, in_digits
from graph_reg.tables.table import listing, normal


@dataclass(frozen=True, eq=False)
class Linked:
    """`ids` ends with any nodes that were added. `is_other` marks those of a kind with no table."""

    ids: Ids
    lists: list[EdgeList]
    is_other: np.ndarray


@dataclass(frozen=True, eq=False)
class _Ends:
    """All columns of one kind, end to end, so that many lists take no longer than one."""

    kind: str
    columns: list[tuple[EdgeList, str]]

    @cached_property
    def text(self) -> pd.Series:
        return pd.concat([e.table.text(name) for e, name in self.columns], ignore_index=True)

    def repeat(self, values: Any) -> np.ndarray:
        """Each column's value, for each of its rows."""
        return np.repeat(values, [len(edges.table.cells) for edges, _ in self.columns])

    def split(self, values: np.ndarray) -> list[tuple[EdgeList, str, np.ndarray]]:
        parts = np.split(values, np.cumsum([len(e.table.cells) for e, _ in self.columns])[:-1])
        return [(*column, part) for column, part in zip(self.columns, parts, strict=True)]

    def refuse(self, bad: np.ndarray, problem: str) -> None:
        for edges, name, part in self.split(bad):
            edges.table.refuse(part, name, problem)


def link(
    ids: Ids,
    lists: list[EdgeList],
    kinds: dict[str, str],
    options: Options,
    may_be_partial: bool,
    notes: list[str],
) -> Linked:
    """Link the lists, given their columns' `kinds`. A table of labels alone `may_be_partial`."""
    listed, is_other = ids, np.zeros(len(ids.keys), bool)
    nodes = {
        (e, name): _rows(e, name, len(ids.keys)) for e in lists if e.is_matrix for name in e.ends
    }
    columns = defaultdict(list)
    for edges in (each for each in lists if not each.is_matrix):
        for name in edges.ends:
            columns[kinds.get(normal(name), "")].append((edges, name))
    for ends in map(_Ends, columns, columns.values()):
        among = (listed.kinds == ends.kind) | (ends.kind == "")
        found = _find(ends, listed, among, options)
        is_unlisted = found == NO_NODE
        if is_unlisted.any() and options.unlisted_nodes != "drop":
            apart = _apart(ends, is_unlisted) if among.any() else np.ones(len(found), bool)
            may_add = _may_add(ends, found, apart, among.sum(), options, may_be_partial)
            ends.refuse(
                is_unlisted & ~may_add,
                "no node has the id {}; add it to the node table, check --data.id, or set "
                "--data.unlisted_nodes to add or drop",
            )
            numbers, new = _new_nodes(ends, is_unlisted, listed.texts[among])
            found[is_unlisted] = len(ids.keys) + numbers
            are_other = np.bincount(numbers, apart[is_unlisted]) > 0
            ids, is_other = _extended(ids, new, ends.kind), np.append(is_other, are_other)
            notes += _on_added(ends, apart, are_other)
        nodes |= {(edges, name): part for edges, name, part in ends.split(found)}
    linked = [replace(edges, nodes=tuple(nodes[edges, n] for n in edges.ends)) for edges in lists]
    return Linked(ids, linked, is_other)


def _rows(edges: EdgeList, name: str, size: int) -> np.ndarray:
    """A matrix names its nodes by their rows."""
    if (shape := edges.table.cells.attrs["shape"]) != (size, size):
        raise GraphRegError(
            f"The matrix of edges has the shape {shape}; give it a row and a column for each of "
            f"the {size:,} nodes, in the table's order."
        )
    return edges.table.cells[name].to_numpy()


def _find(ends: _Ends, ids: Ids, among: np.ndarray, options: Options) -> np.ndarray:
    found = ids.find(ends.text, among)
    for edges, name, part in ends.split(found):
        table = edges.table
        table.refuse(are_rounded(table, name, part < 0), name, ROUNDED_ID)
        remedy = f'name the file that it refers to, as in --data.kinds "{{{name}: books}}"'
        table.refuse(part == SEVERAL_NODES, name, f"several node tables have the id {{}}; {remedy}")
        if name == edges.ends[1] and options.target is None and _may_be_relation(edges, part):
            raise GraphRegError(
                f"{table.source} seems to have no nodes in its column {name}. If that holds the "
                f"relation, set --data.target 3 --data.edge_type {name}; if not, set --data.target "
                f"{name}."
            )
    return found


def _may_be_relation(edges: EdgeList, found: np.ndarray) -> bool:
    """Whether the second column of a list without a header may stand between the ends."""
    table = edges.table
    if table.has_header or set(table.names[2:3]) <= set(edges.roles.values()):
        return False
    first, second, third = (table.text(name).head(1000) for name in table.names[:3])
    has_few = 10 * second.nunique() < third.nunique() and third.isin(first).mean() > 0.5
    return has_few or bool((found < 0).all())


def _apart(ends: _Ends, is_unlisted: np.ndarray) -> np.ndarray:
    """Marks the columns that share no id with the node table or the other end, as items do."""
    columns = ends.repeat(pd.factorize(pd.Series([normal(name) for _, name in ends.columns]))[0])
    is_apart = (np.bincount(columns, ~is_unlisted) == 0)[columns]
    if not is_apart.any() or is_apart.all():
        return np.zeros_like(is_apart)
    own, others = (canonical(ends.text[marks].drop_duplicates()) for marks in (is_apart, ~is_apart))
    return is_apart & pd.concat([own.drop_duplicates(), others.drop_duplicates()]).is_unique


def _may_add(
    ends: _Ends, found: np.ndarray, apart: np.ndarray, size: int, options: Options, is_partial: bool
) -> np.ndarray | bool:
    if options.unlisted_nodes is not None:
        return options.unlisted_nodes == "add"
    # If the edges miss most of the table's nodes, they use other ids.
    if is_partial and np.count_nonzero(np.bincount(found[found >= 0])) >= size / 2:
        return True
    return apart & ends.repeat([size == 0 or are_unlike(edges) for edges, _ in ends.columns])


def _new_nodes(ends: _Ends, rows: np.ndarray, listed: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """A number from 0 for each of these ends, and the ids. 7 and 7.0 are one node."""
    codes, found = pd.factorize(ends.text[rows])
    texts = pd.Series(found)
    digits = in_digits(texts)
    numbers, distinct = pd.factorize(digits)

    def refuse(bad: np.ndarray, problem: str) -> None:
        marks = np.zeros(len(rows), bool)
        marks[rows] = bad[codes]
        ends.refuse(marks, problem)

    refuse(are_blanks(texts), "{} is no id; remove this edge, or fill it in")
    if spelling_for(listed)[1]:
        refuse(
            canonical(pd.Series(distinct)).duplicated().to_numpy()[numbers],
            "{} differs from another end only in letter case or leading zeros; spell them alike "
            "or, if they are two nodes, list both in the node table",
        )
    plainest = np.lexsort([texts != digits, numbers])
    return numbers[codes], texts[plainest[np.unique(numbers[plainest], return_index=True)[1]]]


def _extended(ids: Ids, new: pd.Series, kind: str) -> Ids:
    values = new
    with suppress(ValueError, TypeError, OverflowError):  # In the other ids' type, if they can be.
        values = new.astype(ids.values.dtype)
    return Ids(
        pd.concat([ids.texts, new], ignore_index=True),
        pd.concat([ids.values, values], ignore_index=True),
        np.append(ids.kinds, np.full(len(new), kind, object)),
        pd.concat([ids.keys, f"{kind}:" + new if kind else new], ignore_index=True),
    )


def _on_added(ends: _Ends, apart: np.ndarray, are_other: np.ndarray) -> list[str]:
    columns = listing(sorted({name for _, name, marks in ends.split(apart) if marks.any()}))
    counts = {
        "unlabelled nodes that only the edges name": (~are_other).sum(),
        f"nodes of another kind, from the edges' column {columns}": are_other.sum(),
    }
    return [f"added {count:,} {what}" for what, count in counts.items() if count]
