"""All of a user's files or objects as one node table and some edge lists."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cache
from itertools import compress

import numpy as np
import pandas as pd

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import edge_lists, nodes
from graph_reg.tables.edge_lists import EdgeList
from graph_reg.tables.headers import read_table
from graph_reg.tables.id_spaces import apply_kinds, settle_kinds
from graph_reg.tables.ids import Ids
from graph_reg.tables.labels import USUAL_LABEL
from graph_reg.tables.linking import link
from graph_reg.tables.numbers import NUMBER
from graph_reg.tables.options import Options, Sources, as_list
from graph_reg.tables.references import relate
from graph_reg.tables.shapes import check_has_rows, check_node_table
from graph_reg.tables.splits import mask_columns, usual_mask
from graph_reg.tables.table import INDEX, KIND, Table, listing, normal

_USUAL_TYPE = r".*:label|~label|node_?type"
_SAMPLED_EDGES = 5000
_SHARED_ID = "(id)"


@dataclass(frozen=True)
class Layout:
    """What the node tables' columns are for.

    Args:
        has_id_spaces: Whether there are several tables, so that a key states its node's kind.
        end_kinds: The kind of node in each column of the edge lists, where ids need that.
        listed_kinds: Those of the kinds that have a node table.
        references: The fields of each `Reference`.
        has_only_references: Whether those made all the edges.
    """

    id_columns: list[str]
    has_id_spaces: bool
    type_column: str | None
    roles: dict[str, str] = field(default_factory=dict)
    end_kinds: dict[str, str] = field(default_factory=dict)
    listed_kinds: list[str] = field(default_factory=list)
    references: list[list[str]] = field(default_factory=list)
    has_only_references: bool = False

    def having(self, role: str) -> list[str]:
        return [name for name, its_role in self.roles.items() if its_role == role]


@dataclass(frozen=True, eq=False)
class Inputs:
    """All nodes as one table, and the linked edge lists.

    Args:
        taken: The names of the id, label, split and type columns, by role.
        layout: Unless it is that of training, it has no roles yet.
        may_have_label: Marks the nodes whose tables have the label's column or, if none has, all
            that tables list.
        is_other: Marks the nodes of a kind that has no table.
        num_listed: How many nodes the tables list. Those that only the edges name follow them.
    """

    table: Table
    ids: Ids
    lists: list[EdgeList]
    taken: dict[str, str]
    layout: Layout
    may_have_label: np.ndarray
    is_other: np.ndarray
    num_listed: int

    @property
    def special(self) -> dict[str, str]:
        """The role of each column that is no ordinary feature."""
        return _roles_of_special(self.table, self.taken)


def read_inputs(
    sources: Sources,
    options: Options,
    trained: Layout | None,
    may_lack_label: bool,
    notes: list[str],
) -> Inputs:
    label = str(options.label or (trained.having("label")[0] if trained else USUAL_LABEL))
    tables = _node_tables(sources, options, trained)
    related = relate(tables, options, label, trained.references if trained else None, notes)
    tables = related.tables
    rule = edge_lists.header_rule(options, _tells_ids(tables, options))
    listed = [read_table(source, rule, options) for source in as_list(sources.edges)]
    lists = edge_lists.edge_lists(listed, options, sum(len(table.cells) for table in tables))
    for setting in "kinds", "unlisted_nodes":
        if getattr(options, setting) and not lists and not related.references:
            raise GraphRegError(f"{setting} is about edges; give --data.edges, or leave it out.")
    id_names = related.id_names
    unnamed = [table for table, name in zip(tables, id_names, strict=True) if name is None]
    found = iter(_id_columns(unnamed, lists, options, trained) if unnamed else [])
    id_names, lists = [name or next(found) for name in id_names], lists + related.lists
    # Other tables may refer to a table by its id column's name, which is then not free.
    shared = _SHARED_ID if related.references and len(tables) > 1 else id_names[0]
    tables = [t.with_index() if n == INDEX else t for t, n in zip(tables, id_names, strict=True)]

    table = nodes.stack(tables, id_names, shared)
    if may_lack_label and not label.lstrip("-").isdecimal():
        if options.label is None:
            table = _without_names_as_label(table, trained)
        options = replace(options, label=label)
        if not table.named(label):
            if not trained:
                _refuse_misspelling(table, label)
            table = table.with_column(label, "")
    taken = _special_columns(table, options, trained) | ({"id": shared} if shared else {})
    if len(set(taken.values())) < len(taken):
        raise table.ask(f"has one column in two roles ({listing(list(taken))})", "label")

    id_columns = list(filter(None, id_names))
    type_column = taken.get("type", KIND if len(tables) > 1 else None)
    has_label = np.array([bool(each.named(taken.get("label", "\0"))) for each in tables])
    # A label file may have several of these columns, and means the first.
    labelled_first = list(filter(None, [*compress(id_names, has_label), *id_names]))
    layout = trained or Layout(list(dict.fromkeys(labelled_first)), len(tables) > 1, type_column)
    if id_columns and not trained:
        layout = replace(
            layout,
            end_kinds=settle_kinds(tables, id_columns, lists, options, related.kinds),
            references=list(map(list, related.references)),
            has_only_references=bool(related.lists) and not listed,
        )
    end_kinds, kinds = apply_kinds(
        tables, id_names, lists, layout.end_kinds, options, layout.has_id_spaces
    )
    layout = trained or replace(layout, listed_kinds=sorted({*kinds} & {*end_kinds.values()}))
    if lost := set(layout.listed_kinds) & set(end_kinds.values()) - set(kinds):
        raise GraphRegError(
            f"No node table is named for the kind {min(lost)}, as one was in training; call its "
            f"file {min(lost)}, or its id column {min(lost)}_id."
        )
    sizes = [len(each.cells) for each in tables]
    if layout.type_column == KIND:
        types = _types_of(tables, taken, kinds, has_label, layout)
        table, taken["type"] = table.with_column(KIND, types.repeat(sizes).array), KIND
    ids = nodes.read_ids(
        table, taken.get("id"), np.array(kinds, object).repeat(sizes), layout.has_id_spaces, notes
    )

    special = _roles_of_special(table, taken)
    is_bare = sources.features is None and set(table.names) <= special.keys() - {INDEX}
    linked = link(ids, lists, end_kinds, options, is_bare, notes)
    for edges in linked.lists:
        edge_lists.check_further_columns(edges, options, is_training=not trained)
    added = len(linked.is_other) - len(ids.keys)
    if added:
        table = nodes.with_blank_rows(table, added)
    may_have_label = np.pad(np.repeat(has_label | ~has_label.any(), sizes), (0, added))
    return Inputs(
        table, linked.ids, linked.lists, taken, layout, may_have_label, linked.is_other, sum(sizes)
    )


def _node_tables(sources: Sources, options: Options, trained: Layout | None) -> list[Table]:
    rule = nodes.header_rule(options, trained.roles if trained else ())
    tables = []
    for source in as_list(sources.nodes):
        table = read_table(source, rule, options)
        check_has_rows(table, is_optional=False)
        check_node_table(table)
        tables.append(nodes.flattened(table, trained.roles if trained else ()))
    if not tables:
        raise GraphRegError("There is no node table; give --data.nodes.")
    return tables


def _tells_ids(tables: list[Table], options: Options) -> Callable[[str], bool]:
    """Whether a cell is in some column that may hold the ids."""

    @cache
    def candidates() -> pd.Series:
        return pd.concat(
            table.text(name)
            for table in tables
            for name in table.names
            if nodes.is_id_name(name) or name in (table.names[0], table.named(options.id or "name"))
        )

    return cache(lambda cell: bool((candidates() == cell).any()))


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


def _id_columns(
    tables: list[Table], lists: list[EdgeList], options: Options, trained: Layout | None
) -> list[str | None]:
    """One for each table. Those with the same columns have the same."""
    texts = [each.table.text(name) for each in lists if not each.is_matrix for name in each.ends]
    ends = pd.concat(text[:: len(text) // _SAMPLED_EDGES + 1] for text in texts) if texts else None
    given = options.id
    is_in_none = given is not None and not any(table.named(given) for table in tables)

    def id_column(table: Table) -> str | None:
        if table.index is not None and is_in_none and normal(given) in (INDEX, "index"):
            return INDEX
        if given is not None and (is_in_none or table.named(given)):
            return table.require(given, "id")
        if trained:
            name = next(filter(None, map(table.named, trained.id_columns)), None)
            if name or not trained.id_columns:
                return name
            if table.index is not None and INDEX in trained.id_columns:
                return INDEX
        taken = {table.find(each) for each in (options.label, options.split) if each is not None}
        return nodes.id_column(table, taken, ends, 0.5 / len(tables))

    longest = {tuple(table.names): table for table in sorted(tables, key=lambda t: len(t.cells))}
    found = {names: id_column(table) for names, table in longest.items()}
    return [found[tuple(table.names)] for table in tables]


def _without_names_as_label(table: Table, trained: Layout | None) -> Table:
    """Gephi's column `Label` holds the nodes' names. Unless it is asked for, it is a feature."""
    if not (name := table.named(USUAL_LABEL)):
        return table
    text, renamed = table.text(name), f"{name} (column)"
    names = text[(text != "") & ~text.str.fullmatch(NUMBER.pattern)]
    are_names = renamed in trained.roles if trained else names.nunique() > len(text) / 2
    return replace(table, cells=table.cells.rename(columns={name: renamed})) if are_names else table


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
    if trained:
        used = [table.named(name) for name, role in trained.roles.items() if role != "split"]
    else:
        settings = options.ignore, options.numeric, options.categorical
        used = [table.find(column) for each in settings for column in as_list(each)]
    if "split" not in taken and (mask := usual_mask(table, {*taken.values(), *used}, options)):
        taken["split"] = mask
    if not trained and "type" not in taken:
        usual = table.matching(_USUAL_TYPE)
        if table.named("nodeId") or "_labels" in table.names:  # Neo4j's tools call them labels.
            usual += table.matching("labels")
        ignored = [table.find(column) for column in as_list(options.ignore)]
        if usual and usual[0] not in [*taken.values(), *ignored]:
            taken["type"] = usual[0]
    return taken


def _roles_of_special(table: Table, taken: dict[str, str]) -> dict[str, str]:
    masks = mask_columns(table, taken.get("split", "")).values()
    return dict.fromkeys(masks, "split") | {name: role for role, name in taken.items()}


def _types_of(
    tables: list[Table],
    taken: dict[str, str],
    kinds: list[str],
    has_label: np.ndarray,
    layout: Layout,
) -> pd.Series:
    """Without a column of types, tables with the label's column are one type, as are their like."""
    special = {normal(taken[role]) for role in taken.keys() & {"label", "split"}}
    columns = ["+".join(sorted(set(map(normal, each.names)) - special)) for each in tables]
    if layout.end_kinds:
        columns = [kind or names for kind, names in zip(kinds, columns, strict=True)]
    types = pd.Series(columns).str.replace(r"[^\w+]", "_", regex=True)
    return types + np.where(has_label, "; labelled", "")
