"""Reading a user's input into a graph, its features and its labels."""

from dataclasses import dataclass, replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.data.tables import edges, encoders, features, nodes, structure
from graph_reg.data.tables.encoders import Block, Fitted
from graph_reg.data.tables.options import Options
from graph_reg.data.tables.reading import read_table
from graph_reg.data.tables.roles import FEATURE_ROLES, TEXT, assign_roles
from graph_reg.data.tables.table import Table, listing
from graph_reg.graph import Features, Graph
from graph_reg.graph.scaling import spread_gain

_NAME_WORDS = 5


@dataclass(frozen=True, eq=False)
class TableGraph:
    """The input as read. `parts` is the split column's, if any; `report` says what was done."""

    ids: pd.Index
    hashes: Tensor
    labels: Tensor
    parts: np.ndarray | None
    features: Features
    graph: Graph
    fitted: Fitted
    report: list[str]


def assemble(options: Options, trained: Fitted | None = None) -> TableGraph:
    """Read the input, fitting encoders to it; or, for a later export, with those of training."""
    options = _without_networkx(options)
    fitted = dict(trained or {})
    rule = nodes.header_rule(options, fitted.get("roles", ()))
    table = read_table(options.nodes, rule, options.dialect)
    if table.cells.empty:
        raise GraphRegError(f"{table.source} has no rows; give it one for each node.")
    notes = list(table.notes)
    taken = _special_columns(table, options, trained)
    ids = nodes.read_ids(table, taken.get("id"))
    hashes = structure.id_hashes(ids)

    labels = pd.Series("", table.cells.index)
    if "label" in taken:
        labels = nodes.read_labels(table, taken["label"], options.unlabelled)
    if trained is None:
        fitted["classes"] = nodes.class_names(table, taken["label"], labels)
        special = {name: role for role, name in taken.items()}
        fitted["roles"] = assign_roles(table, options, special, (labels != "").to_numpy())
        notes += nodes.label_doubts(fitted["classes"])
    classes = pd.Index(fitted["classes"]).get_indexer(labels)
    if new := sorted(set(labels[(classes < 0) & (labels != "")])):
        notes.append(f"has labels that the model cannot predict: {listing(new)}")

    blocks = features.column_blocks(table, fitted, notes)
    if options.features is not None:
        blocks += features.file_blocks(Path(options.features).expanduser(), ids, fitted, notes)
    given = {"edges": options.edges is not None, "features": options.features is not None}
    for setting, was_given in fitted.setdefault("given", given).items():
        if given[setting] != was_given:
            how = "with" if was_given else "without"
            raise GraphRegError(f"The model was trained {how} --data.{setting}; do the same now.")

    graph, edge_report = _graph(options, table, ids, blocks)
    if "structure" not in fitted:
        wanted = options.edges is not None and _says_little(blocks, fitted)
        fitted["structure"] = wanted if options.structure is None else options.structure
    if fitted["structure"]:
        known = torch.isin(hashes, fitted.setdefault("known", hashes))
        derived = structure.structural_features(graph, hashes, known)
        blocks.append(encoders.scale(derived, fitted, "structure"))
        notes.append(f"derived {derived.shape[1]} features from the edges")
    if not blocks:
        raise GraphRegError(f"{table.source} has no feature; set --data.structure true.")
    if "gain" not in fitted:
        fitted["gain"] = spread_gain(encoders.scaled_features(blocks, 1.0, lazy=True), graph)

    parts = nodes.read_parts(table, taken["split"]) if "split" in taken else None
    report = _table_report(table, fitted["roles"], notes) + edge_report
    scaled = encoders.scaled_features(blocks, fitted["gain"], options.lazy)
    return TableGraph(ids, hashes, torch.from_numpy(classes), parts, scaled, graph, fitted, report)


def _says_little(blocks: list[Block], fitted: Fitted) -> bool:
    """Whether there are no features, or only the few words of names."""
    if fitted["given"]["features"] or set(fitted["roles"].values()) & (set(FEATURE_ROLES) - {TEXT}):
        return not blocks
    return all(float(block.raw.sum()) < _NAME_WORDS * len(block.raw) for block in blocks)


def _without_networkx(options: Options) -> Options:
    """A NetworkX graph as the two tables that it amounts to."""
    graph = options.nodes
    if not isinstance(graph, nx.Graph):
        return options
    if options.edges is not None:
        raise GraphRegError("A NetworkX graph brings its own edges; leave edges out.")
    attributes = pd.DataFrame([data for _, data in graph.nodes(data=True)], dtype=object)
    attributes = attributes.convert_dtypes().assign(**{"(node)": list(map(str, graph))})
    weight = str(options.weight or "weight")
    listed = list(graph.edges(data=weight))
    links = pd.DataFrame(
        [(str(source), str(target), 1 if w is None else w) for source, target, w in listed],
        columns=["source", "target", "weight"],
    )
    if all(w is None for *_, w in listed):
        if options.weight is not None:
            raise GraphRegError(f"No edge has the attribute {weight!r}; check weight.")
        del links["weight"]
    directed = graph.is_directed() and options.directed is not False
    return replace(
        options, nodes=attributes, edges=links, id="(node)", weight=None, directed=directed
    )


def _special_columns(table: Table, options: Options, trained: Fitted | None) -> dict[str, str]:
    """The names of the id, label and split columns, by role."""
    taken = {}
    if trained is not None:
        earlier = {role: name for name, role in trained["roles"].items()}
        if label := table.named(earlier["label"]):
            taken["label"] = label
        if "id" in earlier and (name := table.named(earlier["id"])):
            return taken | {"id": name}
    elif options.label is None:
        raise table.ask("needs a column to predict", "label")
    else:
        taken["label"] = table.require(options.label, "label")
        if options.split is not None:
            taken["split"] = table.require(options.split, "split")
    if name := nodes.id_column(table, options, set(taken.values())):
        taken["id"] = name
    if len(set(taken.values())) < len(taken):
        raise table.ask(f"has one column in two roles ({listing(list(taken))})", "label")
    return taken


def _graph(
    options: Options, node_table: Table, ids: pd.Index, blocks: list[Block]
) -> tuple[Graph, list[str]]:
    if options.edges is not None:
        table = read_table(options.edges, edges.header_rule(options, ids), options.dialect)
        read = edges.read_edges(table, options, ids, node_table.source)
        return read.graph, _table_report(table, read.roles, table.notes + read.notes)
    if not blocks:
        raise GraphRegError(f"{node_table.source} has no feature; add some, or give --data.edges.")
    graph = structure.neighbor_graph(encoders.scaled_matrix(blocks), options.neighbors)
    return graph, [f"No edge list: joined each node to its {options.neighbors} nearest by features"]


def _table_report(table: Table, roles: dict[str, str], notes: list[str]) -> list[str]:
    by_role: dict[str, list[str]] = {}
    for name, role in roles.items():
        by_role.setdefault(role, []).append(name)
    return [
        f"{table.source}: {len(table.cells):,} rows",
        *(f"  {role}: {listing(names, 12)}" for role, names in by_role.items()),
        *(f"  - {note}" for note in notes),
    ]
