"""Reading a user's input into arrays: labels, blocks of features, and an adjacency matrix."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.core.errors import GraphRegError
from graph_reg.tables import edges, identity, labels, roles, tasks
from graph_reg.tables.cells import holds_sequences
from graph_reg.tables.edge_leaks import without_leaking_edges
from graph_reg.tables.edge_lists import EdgeList
from graph_reg.tables.edge_summaries import fit_summaries
from graph_reg.tables.encoders import (
    Block,
    Source,
    Words,
    joined_blocks,
    new_encoders,
)
from graph_reg.tables.feature_files import read_features
from graph_reg.tables.ids import Ids
from graph_reg.tables.inputs import read_inputs
from graph_reg.tables.kinds import NodeTypes
from graph_reg.tables.label_files import SHOWN_CHARACTERS, Answers, read_answers
from graph_reg.tables.leaks import LeakGuard
from graph_reg.tables.networks import without_graphs
from graph_reg.tables.options import Options, Sources, as_list
from graph_reg.tables.provenance import Provenance, read_provenance
from graph_reg.tables.schema import EDGE_COUNTS, EDGE_SUMMARIES, Schema
from graph_reg.tables.splits import read_parts
from graph_reg.tables.table import KIND, Formats, Table, as_text, listing, normal

POSITIONS = 40
STRUCTURAL_FEATURES = POSITIONS + 2
_NAME_WORDS = 5
_SHORT_TEXT_WORDS = 30
_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_UNLISTED = "(no table)"
_SHOWN_COLUMNS = 4
_SHOWN_ROLES = (roles.TEXT, roles.ID_LIKE, roles.CATEGORY, roles.LIST, roles.NUMERIC)


@dataclass(frozen=True, eq=False)
class Tables:
    """The input as read. All arrays have a row for each node."""

    table: Table
    ids: Ids
    labels: np.ndarray
    """Class numbers; -1 for none, and -2 for a label that the model does not know."""
    values: np.ndarray | None
    """The tags or the number, if that is the task. `labels` are then their strata."""
    class_values: list[Any]
    are_suggested: bool
    """Whether some labelled nodes were chosen by `suggest`."""
    is_skipped: np.ndarray
    """Marks the nodes that the user was asked about, and could not label."""
    needs_prediction: np.ndarray
    may_have_label: np.ndarray
    """Marks the nodes among which a label file's ids are looked for."""
    parts: np.ndarray | None
    """As the split column states them, if there is one."""
    provenance: Provenance
    blocks: dict[str, Block]
    adjacency: scipy.sparse.csr_array | None
    """Its rows are the edges' targets. It has no self-loops."""
    is_undirected: bool
    schema: Schema
    report: list[str]
    num_listed: int
    """How many nodes the tables list. Those that only the edges name follow them."""
    weight_scales: dict[int | str, np.ndarray]
    """Those of `Edges`."""

    @cached_property
    def identity(self) -> identity.Nodes:
        """What these nodes can be recognised by."""
        return identity.Nodes.of(self.table, self.schema, self.ids.hashes, self.adjacency)

    def describe(self, rows: np.ndarray) -> pd.DataFrame:
        """These nodes' ids, and a few columns that a person would know them by."""
        layout, cells = self.schema.layout, self.table.cells.iloc[rows]
        shown = {
            "id": self.ids.distinct(self.needs_prediction | self.may_have_label).iloc[rows].array
        }
        names = [self.table.named(name) for role in _SHOWN_ROLES for name in layout.having(role)]
        plain = [n for n in names if n and n != KIND and not holds_sequences(cells[n])]
        for name in plain[:_SHOWN_COLUMNS]:
            title = f"{name} (column)" if normal(name) in ("id", "label", "suggested") else name
            shown[title] = as_text(cells[name]).str[:SHOWN_CHARACTERS].array
        return pd.DataFrame(shown)


def read_tables(
    sources: Sources,
    options: Options,
    trained: Schema | None = None,
    may_lack_labels: bool = False,
    old_label_files: Sequence[str] = (),
    beside: Tables | None = None,
) -> Tables:
    """Read the input, and settle how; or, for a later export, read it as training did.

    A few rows that are read `beside` whole tables need not be of every kind.
    """
    notes: list[str] = []
    sources, options = without_graphs(sources, options)
    if trained:
        _check_sources(sources, options, trained)
    label_files, old = as_list(sources.label_files), list(old_label_files)
    may_lack_column = may_lack_labels or bool(label_files or old)
    layout = trained.layout if trained else None
    if layout and beside:
        layout = replace(layout, listed_kinds=[])
    inputs = read_inputs(sources, options, layout, may_lack_column, notes)
    ids, lists, taken, layout = inputs.ids, inputs.lists, inputs.taken, inputs.layout
    if trained and trained.edges and not (beside and lists):
        _check_references(trained.edges.references, lists)
    answers = read_answers(inputs, label_files, old, options, notes)
    table = replace(answers.table, formats=deepcopy(trained.formats) if trained else Formats())
    if beside and layout.has_id_spaces:
        for column in [column for column in layout.roles if not table.named(column)]:
            table = table.with_column(column, "")

    if trained:
        known = trained.labels, trained.class_names, trained.class_values
        labelled = tasks.read_labels(table, taken.get("label"), options, *known, notes)
    else:
        labelled = tasks.find_labels(table, taken["label"], options, may_lack_labels, notes)
    classes = labelled.classes
    if answers.new_classes and labelled.values is None:
        notes.append(f"has classes that only the label files name: {listing(answers.new_classes)}")
    parts = _stated_parts(table, taken.get("split"), classes, answers, notes)
    read = partial(edges.read_edges, lists, options, ids)
    links = read(trained.edges if trained else None, beside.weight_scales if beside else {})

    node_types = trained.node_types if trained else None
    # Nodes that only the edges name, and at one end alone, are of another kind unless labelled.
    eligible = ~inputs.is_other | (classes[inputs.is_other] != -1).any()
    if name := taken.get("type"):
        types = table.text(name).mask(inputs.is_other, _UNLISTED)
        node_types = node_types or NodeTypes.fit(types, classes >= 0, links)
        types, has_labelled_type = node_types.transform(types, classes >= 0)
        table, eligible = table.with_column(name, types.array), eligible & has_labelled_type
    if not eligible.all():
        notes.append(f"predicts nothing for {(~eligible).sum():,} nodes of unlabelled types")

    file = read_features(sources.features, ids, inputs.num_listed)
    source = Source(table, file, notes)
    if trained:
        if file and trained.feature_file:
            file.check_against(trained.feature_file)
        schema = replace(trained, text_model=options.text_model or trained.text_model)
        outputs = [encoder.transform(source) for encoder in schema.encoders]
        summaries = schema.summaries.transform(links, len(classes))
        provenance = Provenance()
    else:
        readable = classes if parts is None else np.where(parts == 2, -1, classes)
        guard = LeakGuard(readable, eligible & (classes < 0), options.keep_leaks)
        links = without_leaking_edges(guard, links, read, lists, ids.keys)
        found = roles.assign_roles(table, options, inputs.special, guard)
        layout = replace(layout, roles=found)
        summary_rules, summaries, of_edges = fit_summaries(links, options, guard)
        _check_named_columns(table, options, of_edges)
        if options.text_model and not layout.having(roles.TEXT):
            raise table.ask("has no column of text for text_model", "text")
        encoders = new_encoders(found, bool(options.text_model), file)
        outputs = [encoder.fit_transform(source) for encoder in encoders]
        for encoder, output in zip(encoders, outputs, strict=True):
            encoder.find_leaks(output, source, guard)
        schema = Schema(
            layout=layout,
            class_names=labelled.names,
            class_values=labelled.typed if labels.are_plain(labelled.typed) else labelled.names,
            labels=labelled.rules,
            node_types=node_types,
            edges=links.rules,
            feature_file=file.digests if file else None,
            encoders=encoders,
            text_model=options.text_model,
            has_structure=bool(options.structure),
            summaries=summary_rules,
            formats=table.formats,
            skipped=ids.hashes[answers.is_skipped].tolist(),
        )
        provenance = read_provenance(table, found, options, guard)
        if options.structure is None and lists:
            schema = replace(schema, has_structure=_says_little(schema, outputs))

    outputs = [
        encoder.without_leaks(output) if encoder.leaks else output
        for encoder, output in zip(schema.encoders, outputs, strict=True)
    ]
    blocks = joined_blocks(schema.encoders, outputs)
    _check_and_note_features(source, schema, outputs, bool(blocks or summaries.size))
    derived = {EDGE_SUMMARIES: summaries, EDGE_COUNTS: links.counts}
    blocks |= {name: block for name, block in derived.items() if block.size}
    report = [line for part in links.parts for line in part.report(schema.summaries.columns)]
    report = report or [
        f"No edge list: each node joins its {options.neighbors} nearest by features"
    ]
    report += schema.summaries.report() + provenance.leaks
    return Tables(
        table=table,
        ids=ids,
        labels=classes,
        values=labelled.values,
        class_values=labelled.typed,
        are_suggested=answers.are_suggested,
        is_skipped=(answers.is_skipped | np.isin(ids.hashes, schema.skipped)) & (classes == -1),
        needs_prediction=eligible,
        may_have_label=inputs.may_have_label,
        parts=parts,
        provenance=provenance,
        blocks=blocks,
        adjacency=links.adjacency,
        is_undirected=links.is_undirected,
        schema=schema,
        num_listed=inputs.num_listed,
        weight_scales=links.weight_scales,
        report=table.report(layout.roles, notes) + report,
    )


def _stated_parts(
    table: Table, column: str | None, classes: np.ndarray, answers: Answers, notes: list[str]
) -> np.ndarray | None:
    """A label file is given to be used, so its nodes train unless they have another part."""
    if column is None:
        return None
    parts = read_parts(table, column)
    parts = np.where(answers.is_given & (parts < 0), 0, parts)
    if unused := ((parts < 0) & (classes >= 0)).sum():
        notes.append(f"has {unused:,} labels that the split gives no part, and so are not used")
    return parts


def _check_named_columns(table: Table, options: Options, of_edges: set[str]) -> None:
    for column, setting, role in roles.asked_roles(options):
        if role == roles.TEXT or normal(column) not in of_edges:
            table.require(column, setting)


def _check_references(trained: list[str], lists: list[EdgeList]) -> None:
    if missing := sorted(set(trained) - {each.reference for each in lists}):
        raise GraphRegError(
            f"The model was trained on edges from {listing(missing)}; give those tables and "
            "columns among the nodes again."
        )


def _check_sources(sources: Sources, options: Options, trained: Schema) -> None:
    listed = None if trained.layout.has_only_references else trained.edges
    for setting, then in ("edges", listed), ("features", trained.feature_file):
        if bool(as_list(getattr(sources, setting))) != (then is not None):
            how = "without" if then is None else "with"
            raise GraphRegError(f"The model was trained {how} --data.{setting}; do the same now.")
    if options.task not in (None, trained.labels.task):
        raise GraphRegError(f"The model's task is {trained.labels.task}; leave that setting out.")
    settled = {normal(name): role for name, role in trained.layout.roles.items()}
    settled.pop(normal(trained.layout.type_column or ""), None)
    for column, setting, asked in roles.asked_roles(options):
        role = settled.get(normal(column), asked).replace(roles.VECTOR, roles.NUMERIC)
        is_feature = role in roles.FEATURE_ROLES
        if role != asked and (is_feature or (role == roles.ID_LIKE and setting != "ignore")):
            raise GraphRegError(
                f"In training, the role of {column} was settled ({role}); leave it out of "
                f"--data.{setting}, or train again with that."
            )
    # Only the names are compared, as the model's folder may have moved.
    if options.text_model and Path(options.text_model).name != Path(trained.text_model or "").name:
        raise GraphRegError(
            f"The model was trained with text_model {trained.text_model}; leave that setting out."
        )


def _word_counts(schema: Schema, outputs: list[Block]) -> dict[str, float]:
    """For each column of words, how many known ones a node has on average."""
    return {
        encoder.title: output.sum() / output.shape[0]
        for encoder, output in zip(schema.encoders, outputs, strict=True)
        if isinstance(encoder, Words)
    }


def _says_little(schema: Schema, outputs: list[Block]) -> bool:
    """Whether the nodes have no features but their names and their types."""
    if all(output.shape[1:] == (0,) for output in outputs):
        return True
    names = {name for name, count in _word_counts(schema, outputs).items() if count < _NAME_WORDS}
    columns = {name for role in roles.FEATURE_ROLES for name in schema.layout.having(role)}
    return not schema.feature_file and columns <= {*names, schema.layout.type_column}


def _check_and_note_features(
    source: Source, schema: Schema, outputs: list[Block], has_features: bool
) -> None:
    table, file, notes = source
    if not has_features and schema.edges is None:
        raise GraphRegError(f"{table.source} has no feature; add some, or give --data.edges.")
    if not has_features and not schema.has_structure:
        raise GraphRegError(f"{table.source} has no feature; set --data.structure true.")
    if file:
        notes.append(f"took {outputs[-1].shape[1]:,} features from {file.title}")
    counts = _word_counts(schema, outputs)
    if short := [name for name, count in counts.items() if count < _SHORT_TEXT_WORDS]:
        notes.append(f"for short texts ({listing(short)}), try --data.text_model {_TEXT_MODEL}")
    if schema.has_structure:
        notes.append("derives features from the edges: each node's place in the graph, and degree")
