"""Foreign keys: a column that holds another node table's ids, or a table of two such columns."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import nodes
from graph_reg.tables.cells import holds_sequences
from graph_reg.tables.edge_lists import EdgeList, with_ends
from graph_reg.tables.id_spaces import is_named_for, kind_in
from graph_reg.tables.labels import are_blanks
from graph_reg.tables.numbers import NUMBER
from graph_reg.tables.options import Options, as_list
from graph_reg.tables.spelling import canonical
from graph_reg.tables.table import Table, normal

_LEAST_SHARE = 0.9
_SAMPLE = 2000


class Reference(NamedTuple):
    """A column, the kind of node that it names, and that of its own table, or "" if it links."""

    kind: str
    column: str
    target: str


@dataclass(frozen=True, eq=False)
class Related:
    """The tables that hold nodes, and the edges that their references make.

    Args:
        id_names: Each table's column of ids, where its name shows that.
        kinds: The kind of node in each column of the `lists`, by its `normal` name.
    """

    tables: list[Table]
    id_names: list[str | None]
    lists: list[EdgeList]
    kinds: dict[str, str]
    references: list[Reference]


def relate(
    tables: list[Table],
    options: Options,
    label: str,
    trained: list[list[str]] | None,
    notes: list[str],
) -> Related:
    """A later export has the references of training, however few of its rows show them."""
    plain = Related(tables, [None] * len(tables), [], {}, [])
    if trained == [] or (trained is None and len({_shape(t, label) for t in tables}) == 1):
        return plain
    id_names = _own_ids(tables, options)
    kinds = [_kind(table, name) for table, name in zip(tables, id_names, strict=True)]
    if trained is None:
        references = _find(tables, id_names, kinds, options, label)
    else:
        references = [Reference(*each) for each in trained]
    if not references:
        return plain
    if trained is None and label.lstrip("-").isdecimal():
        raise GraphRegError("These tables refer to each other; give --data.label as a name.")
    # The edges to the table of the classes would be the labels themselves.
    of_label = {each.target for each in references if normal(each.column) == normal(label)}
    of_label |= {
        kind
        for kind, name in zip(kinds, id_names, strict=True)
        if name and normal(name) == normal(label)
    }
    related = replace(plain, tables=[], id_names=[], references=references)
    for table, id_name, kind in zip(tables, id_names, kinds, strict=True):
        own = {n: r.target for r in references if r.kind == kind and (n := table.named(r.column))}
        is_link = not kind and len(own) == 2
        if kind in of_label or (is_link and of_label & set(own.values())):
            notes.append(f"left out {table.source}, as it holds the label's classes")
            continue
        if is_link:
            edges = with_ends(_undirected(table), list(own), options)
            related.lists.append(replace(edges, reference=" and ".join(sorted(map(normal, own)))))
            related.kinds.update({normal(name): target for name, target in own.items()})
            continue
        related.tables.append(table)
        related.id_names.append(id_name)
        for name in (name for name in own if id_name and own[name] not in of_label):
            related.lists.append(edges := _edges(table, str(id_name), kind, name))
            related.kinds.update(zip(map(normal, edges.ends), (kind, own[name]), strict=True))
    return related


def _shape(table: Table, label: str) -> frozenset[str]:
    """Tables of one shape are parts of one."""
    return frozenset(map(normal, table.names)) - {normal(label)}


def _own_ids(tables: list[Table], options: Options) -> list[str | None]:
    """The column that is called id, is named for its table, or is a first one that no other is."""

    def keys(table: Table, names: list[str | None]) -> str | None:
        return next((name for name in names if name and nodes.is_key(table, name)), None)

    def named(table: Table) -> str | None:
        own = [n for n in table.names if nodes.is_id_name(n) and is_named_for(table, None, n)]
        return keys(table, [*table.matching(nodes.USUAL_ID), *own])

    found = list(map(named, tables))
    taken = {normal(name) for name in found if name}
    for place, table in enumerate(tables):
        first = table.names[0] if nodes.is_id_name(table.names[0]) else None
        free = [name for name in (table.named(options.id), first) if normal(name) not in taken]
        found[place] = found[place] or keys(table, free)
    return found


def _kind(table: Table, id_name: str | None) -> str:
    is_usual = id_name in table.matching(nodes.USUAL_ID) or not nodes.is_id_name(id_name or "")
    return "" if id_name is None else kind_in(table.title if is_usual else id_name)


def _find(
    tables: list[Table], id_names: list[str | None], kinds: list[str], options: Options, label: str
) -> list[Reference]:
    own = list(zip(tables, id_names, kinds, strict=True))
    parts = {
        kind: [t.text(n) for t, n, k in own if n and k == kind] for kind in filter(None, kinds)
    }
    ids = {kind: canonical(pd.concat(texts)) for kind, texts in parts.items()}
    stated = {normal(column): kind_in(str(kind)) for column, kind in (options.kinds or {}).items()}
    ignored, references = set(map(normal, as_list(options.ignore))), []
    shapes = {kind: _shape(table, label) for table, _, kind in own}
    for table, id_name, kind in own:
        shape = _shape(table, label)
        others = {other: ids[other] for other in ids if other != kind and shapes[other] != shape}
        found = [
            Reference(kind, name, target)
            for name in table.names
            if others and name != id_name and normal(name) not in ignored
            if (target := _target(table, name, others, stated.get(normal(name))))
        ]
        references += found if kind or len(found) == 2 else []
    return list(dict.fromkeys(references))


def _target(table: Table, name: str, ids: dict[str, pd.Series], stated: str | None) -> str | None:
    """The kind whose ids a column holds. Numbers fit by chance, so its name must say so too."""
    if stated in ids:
        return stated
    sample = table.cells[name].iloc[:: len(table.cells) // _SAMPLE + 1]
    if holds_sequences(sample):
        return None
    cells = replace(table, cells=sample.to_frame()).text(name)
    cells = canonical(cells[~are_blanks(cells)])
    named = [kind for kind in ids if f"_{kind_in(name)}".endswith(f"_{kind}")]
    candidates = named or ([] if cells.str.fullmatch(NUMBER.pattern).any() else list(ids))
    for kind in sorted(candidates, key=len, reverse=True):
        # pandas is slow to look among many values, so the sample narrows them down first.
        if len(cells) and cells.isin(ids[kind][ids[kind].isin(cells)]).mean() >= _LEAST_SHARE:
            return kind
    return None


def _undirected(table: Table) -> Table:
    return replace(table, is_directed=False)


def _edges(table: Table, id_name: str, kind: str, name: str) -> EdgeList:
    """Tables may all call their ids alike, so the list calls them by their kind."""
    source = id_name if kind_in(id_name) == kind else f"{kind}_id"
    cells = table.cells[[id_name, name]].set_axis([source, name], axis=1)
    listed = replace(_undirected(table), cells=cells[~are_blanks(table.text(name))], titles=[])
    return EdgeList(
        listed, {"source": source, "target": name}, reference=f"{kind}'s {normal(name)}"
    )
