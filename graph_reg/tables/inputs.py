"""All of a user's files or objects as one node table and some edge lists."""

import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import edges, nodes
from graph_reg.tables.headers import read_table
from graph_reg.tables.label_files import USUAL_LABEL
from graph_reg.tables.options import Options, Sources, as_list
from graph_reg.tables.table import Table, listing, normal

KIND = "(kind of table)"
_USUAL_TYPE = r".*:label|~label|node_?type"
_SAMPLED_EDGES = 5000


@dataclass(frozen=True)
class Layout:
    """What the node tables' columns are for."""

    id_columns: list[str]
    has_id_spaces: bool
    type_column: str | None
    roles: dict[str, str] = field(default_factory=dict)

    def having(self, role: str) -> list[str]:
        return [name for name, its_role in self.roles.items() if its_role == role]


def without_networkx(sources: Sources, options: Options) -> tuple[Sources, Options]:
    """A NetworkX graph as the two tables that it amounts to; anything else as it is."""
    graph = sources.nodes
    if "networkx" not in sys.modules or not isinstance(graph, sys.modules["networkx"].Graph):
        return sources, options
    if sources.edges is not None:
        raise GraphRegError("A NetworkX graph brings its own edges; leave edges out.")
    attributes = pd.DataFrame([data for _, data in graph.nodes(data=True)], dtype=object)
    attributes = attributes.convert_dtypes().assign(**{"(node)": pd.Series(list(graph))})
    names = {"weight": options.weight or "weight", "type": options.edge_type or "edge_type"}
    rows = [(*ends, *map(data.get, names.values())) for *ends, data in graph.edges(data=True)]
    links = pd.DataFrame(rows, columns=["source", "target", "weight", "edge_type"])
    for setting in ("weight", "edge_type"):
        if links[setting].isna().all() and (name := getattr(options, setting)):
            raise GraphRegError(f"No edge has the attribute {name!r}; check {setting}.")
    links = links.drop(columns=[n for n in links.columns[2:] if links[n].isna().all()])
    directed = graph.is_directed() and options.directed is not False
    options = replace(options, id="(node)", directed=directed, weight=None, edge_type=None)
    return sources._replace(nodes=attributes, edges=links.fillna({"weight": 1})), options


def read_files(
    sources: Sources, options: Options, trained: Layout | None, may_lack_label: bool
) -> tuple[Table, nodes.Ids, dict[str, str], list[edges.EdgeList], Layout]:
    """All nodes as one table, their ids, the special columns by role, the edge lists and a layout.

    Unless it is the `trained` one, the layout has no roles yet.
    """
    rule = nodes.header_rule(options, trained.roles if trained else ())
    tables = [read_table(source, rule, options) for source in as_list(sources.nodes)]
    if not tables:
        raise GraphRegError("There is no node table; give --data.nodes.")
    if empty := [table.source for table in tables if table.cells.empty]:
        raise GraphRegError(f"{empty[0]} has no rows; give it one for each node.")

    def is_id(cell: str) -> bool:
        return any(
            (table.text(name) == cell).any()
            for table in tables
            for name in table.names
            if nodes.is_id_name(name) or name in (table.names[0], table.named(options.id or "name"))
        )

    rule, size = edges.header_rule(options, is_id), sum(len(table.cells) for table in tables)
    listed = [read_table(source, rule, options) for source in as_list(sources.edges)]
    lists = [edges.edge_list(table, options, listed, size) for table in listed]
    samples = [end[:: len(end) // _SAMPLED_EDGES + 1] for each in lists for end in each.ends()]
    ends = pd.concat(samples) if lists else None
    id_names = [_id_column(table, tables, ends, options, trained) for table in tables]

    table = nodes.stack(tables, id_names)
    label = str(options.label or (trained.having("label")[0] if trained else USUAL_LABEL))
    if may_lack_label and not label.lstrip("-").isdecimal():
        options = replace(options, label=label)
        if not table.named(label):
            if not trained:
                _refuse_misspelling(table, label)
            table = replace(table, cells=table.cells.assign(**{label: ""}))
    taken = _special_columns(table, options, trained) | ({"id": id_names[0]} if id_names[0] else {})
    if len(set(taken.values())) < len(taken):
        raise table.ask(f"has one column in two roles ({listing(list(taken))})", "label")
    type_column = taken.get("type", KIND if len(tables) > 1 else None)
    layout = trained or Layout(list(filter(None, id_names)), len(tables) > 1, type_column)
    if layout.type_column == KIND:
        table, taken["type"] = _with_kinds(table, tables, taken), KIND
    keys = None
    if layout.has_id_spaces and id_names[0]:
        pairs = zip(tables, map(str, id_names), strict=True)
        spaced = [nodes.in_space(each.text(name), name) for each, name in pairs]
        keys = pd.concat(spaced, ignore_index=True)
    return table, nodes.read_ids(table, taken.get("id"), keys), taken, lists, layout


def _refuse_misspelling(table: Table, label: str) -> None:
    """Labels may get a new column, but one of almost that name, with gaps, was probably meant."""
    names = {normal(name): name for name in table.names}
    for close in get_close_matches(normal(label), names, cutoff=0.75):
        name = names[close]
        if (table.text(name) == "").any():
            raise GraphRegError(
                f"{table.source} has no column {label!r}, but has {name!r}; set --data.label "
                f"to that. If {label!r} is a new label, add an empty column of that name."
            )


def _id_column(
    table: Table,
    among: list[Table],
    ends: pd.Series | None,
    options: Options,
    trained: Layout | None,
) -> str | None:
    if options.id is not None and (
        table.named(options.id) or not any(t.named(options.id) for t in among)
    ):
        return table.require(options.id, "id")
    if trained:
        name = next(filter(None, map(table.named, trained.id_columns)), None)
        if name or not trained.id_columns:
            return name
    taken = {table.find(column) for column in (options.label, options.split) if column is not None}
    return nodes.id_column(table, taken, ends, 0.5 / len(among))


def _special_columns(table: Table, options: Options, trained: Layout | None) -> dict[str, str]:
    """The names of the label, split and type columns. A later export may lack the first two."""
    earlier: dict[str, str | None] = {}
    if trained:
        earlier = {role: name for name, role in trained.roles.items()}
        earlier["type"] = trained.type_column
    if options.label is None and "label" not in earlier:
        raise table.ask("needs a column to predict", "label")
    taken = {}
    for role, setting in ("label", "label"), ("split", "split"), ("type", "node_type"):
        given = getattr(options, setting)
        was = earlier.get(role) or ""
        # A position still means the column that it meant in training.
        is_position = str(given).lstrip("-").isdecimal()
        is_same = is_position or normal(given) in (normal(was), normal(was).partition(":")[0])
        if given is not None and not (was and is_same):
            taken[role] = table.require(given, setting)
        elif name := was and table.named(was):
            taken[role] = name
    if not trained and "type" not in taken:
        usual = table.matching(_USUAL_TYPE)
        if table.named("nodeId"):  # Neo4j's data science client calls them labels.
            usual += table.matching("labels")
        ignored = [table.require(column, "ignore") for column in as_list(options.ignore)]
        if usual and usual[0] not in [*taken.values(), *ignored]:
            taken["type"] = usual[0]
    return taken


def _with_kinds(table: Table, tables: list[Table], taken: dict[str, str]) -> Table:
    """Without a column of types, tables with the label's column are one kind, as are their like."""
    special = {normal(taken[role]) for role in taken.keys() & {"label", "split"}}
    columns = ["+".join(sorted(set(map(normal, each.names)) - special)) for each in tables]
    kinds = pd.Series(columns).str.replace(r"[^\w+]", "_", regex=True)
    kinds += ["; labelled" if each.named(taken.get("label", "\0")) else "" for each in tables]
    column = kinds.repeat([len(each.cells) for each in tables]).array
    return replace(table, cells=table.cells.assign(**{KIND: column}))


def with_nodes_of_edges(
    table: Table, ids: nodes.Ids, lists: list[edges.EdgeList], notes: list[str]
) -> tuple[Table, nodes.Ids]:
    """A table of labels alone need not list the other nodes, which the edges then name."""
    ends = pd.concat([end for each in lists for end in each.ends()], ignore_index=True)
    first = ends.drop_duplicates()
    found = edges.positions(first, ids.keys)
    new = first[found < 0]
    new = new[new != ""]
    # If the edges miss most of its nodes, they use other ids, and that is an error.
    if new.empty or (found >= 0).sum() < len(ids.keys) / 2:
        return table, ids
    notes.append(f"added {len(new):,} unlabelled nodes that only the edges name")
    values = new
    with suppress(ValueError, TypeError):  # In the type of the other ids, if they can have it.
        values = new.astype(ids.values.dtype)
    added = pd.DataFrame(index=np.zeros(len(new), int))
    grown = replace(table, cells=pd.concat([table.cells.convert_dtypes(), added]), origins=None)
    keys = pd.concat([ids.keys, new], ignore_index=True)
    return grown, nodes.Ids(keys, pd.concat([ids.values, values], ignore_index=True))
