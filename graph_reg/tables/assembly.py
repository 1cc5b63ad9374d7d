"""Reading a user's input into arrays: labels, blocks of features, and an adjacency matrix."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import edges, features, identity, inputs, kinds, labels, nodes, roles
from graph_reg.tables.label_files import with_label_files
from graph_reg.tables.options import Options, Sources, as_list
from graph_reg.tables.table import Fitted, Table, listing, normal

_NAME_WORDS = 5
_SHORT_TEXT_WORDS = 30
_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
POSITIONS = 40
STRUCTURAL_FEATURES = POSITIONS + 2


@dataclass(frozen=True, eq=False)
class Tables:
    """The input as read. All arrays have a row for each node."""

    table: Table
    ids: nodes.Ids
    hashes: np.ndarray
    labels: np.ndarray
    """Class numbers; -1 for none, and -2 for a label that the model does not know."""
    class_values: list[Any]
    are_suggested: bool
    """Whether some labelled nodes were chosen by `suggest`."""
    needs_prediction: np.ndarray
    parts: np.ndarray | None
    """As the split column states them, if there is one."""
    blocks: features.Blocks
    adjacency: scipy.sparse.csr_array | None
    """Its rows are the edges' targets. It has no self-loops."""
    is_undirected: bool
    fitted: Fitted
    report: list[str]

    @cached_property
    def fingerprints(self) -> tuple[pd.DataFrame, np.ndarray]:
        return identity.cell_hashes(self.table, self.fitted["roles"], len(self.hashes))


def read_tables(
    sources: Sources, options: Options, trained: Fitted | None = None, may_lack_labels: bool = False
) -> Tables:
    """Read the input, and settle how; or, for a later export, read it as training did."""
    fitted = dict(trained or {})
    notes: list[str] = []
    feature_file, label_files = sources.features, as_list(sources.label_files)
    node_sources, edge_sources, options = inputs.without_networkx(
        sources.nodes, sources.edges, options
    )
    given = {"edges": bool(as_list(edge_sources)), "features": feature_file is not None}
    for setting, was_given in fitted.setdefault("given", given).items():
        if given[setting] != was_given:
            how = "with" if was_given else "without"
            raise GraphRegError(f"The model was trained {how} --data.{setting}; do the same now.")
    table, ids, taken, lists = inputs.read_files(
        node_sources, edge_sources, options, fitted, may_lack_labels or bool(label_files)
    )
    if lists and feature_file is None and set(table.names) <= set(taken.values()):
        table, ids = inputs.with_nodes_of_edges(table, ids, lists, notes)

    are_suggested = False
    if label_files:
        table, are_suggested = with_label_files(table, ids, taken, label_files, options, notes)

    size = len(table.cells)
    classes = np.full(size, -1)
    if "label" in taken:
        classes = labels.read_classes(table, taken["label"], options, fitted, may_lack_labels)
        if new := sorted(set(table.text(taken["label"])[classes == -2])):
            notes.append(f"has labels that the model cannot predict: {listing(new)}")
    parts = labels.read_parts(table, taken["split"]) if "split" in taken else None
    adjacency, is_undirected, counts = None, True, np.empty((size, 0))
    report = [f"No edge list: each node joins its {options.neighbors} nearest by features"]
    if lists:
        adjacency, is_undirected, counts, report = edges.read_edges(
            lists, options, ids.keys, table.source, fitted
        )
    eligible = np.ones(size, bool)
    if name := taken.get("type"):
        types, eligible = kinds.merge_alike(
            table.text(name), classes >= 0, adjacency, counts, fitted
        )
        table = replace(table, cells=table.cells.assign(**{name: types.array}))
        if not eligible.all():
            notes.append(f"predicts nothing for {(~eligible).sum():,} nodes of unlabelled types")
    if trained is None:
        special = {name: roles.CATEGORY if role == "type" else role for role, name in taken.items()}
        readable = classes if parts is None else np.where(parts == 2, -1, classes)
        is_open = eligible & (classes < 0)
        fitted["roles"] = roles.assign_roles(table, options, special, readable, is_open)
        fitted["type"] = taken.get("type")

    blocks = _feature_blocks(table, ids, feature_file, options, fitted, notes)
    blocks |= {"edges by type": counts} if counts.size else {}
    report = table.report(fitted["roles"], notes) + report
    values = labels.class_values(table.cells.get(taken.get("label")), classes, fitted)
    hashes = identity.id_hashes(ids.keys)
    return Tables(
        table,
        ids,
        hashes,
        classes,
        values,
        are_suggested,
        eligible,
        parts,
        blocks,
        adjacency,
        is_undirected,
        fitted,
        report,
    )


def _feature_blocks(
    table: Table,
    ids: nodes.Ids,
    feature_file: str | Path | None,
    options: Options,
    fitted: Fitted,
    notes: list[str],
) -> features.Blocks:
    """The blocks, and in `fitted` whether features must be derived from the edges as well."""
    model = fitted.setdefault("text_model", options.text_model)
    if options.text_model and Path(options.text_model).name != Path(model or "").name:
        raise GraphRegError(
            f"The model was trained with text_model {model}; leave that setting out."
        )
    fitted["text_model"] = options.text_model or model
    texts = [name for name, role in fitted["roles"].items() if role == roles.TEXT]
    if model and not texts:
        raise table.ask("has no column of text for text_model", "text")
    blocks = features.column_blocks(table, fitted, notes)
    if feature_file is not None:
        blocks |= features.file_blocks(Path(feature_file).expanduser(), ids.keys, fitted, notes)
    words = {} if model else {n: blocks[f"column {normal(n)}"].sum() / len(ids.keys) for n in texts}
    if short := [name for name in words if words[name] < _SHORT_TEXT_WORDS]:
        notes.append(f"for short texts ({listing(short)}), try --data.text_model {_TEXT_MODEL}")

    blocks = {key: block for key, block in blocks.items() if block.shape[1:] != (0,)}
    others = [
        n for n, role in fitted["roles"].items() if role in roles.FEATURE_ROLES and n not in words
    ]
    says_little = not (set(others) - {fitted.get("type")} or feature_file) and all(
        count < _NAME_WORDS for count in words.values()
    )
    wanted = fitted["given"]["edges"] and (says_little or not blocks)
    if fitted.setdefault("structure", wanted if options.structure is None else options.structure):
        notes.append("derives features from the edges: each node's place in the graph, and degree")
    if not blocks and not fitted["given"]["edges"]:
        raise GraphRegError(f"{table.source} has no feature; add some, or give --data.edges.")
    if not blocks and not fitted["structure"]:
        raise GraphRegError(f"{table.source} has no feature; set --data.structure true.")
    return blocks
