"""Tables as a graph with labels: read for training, or as a trained model read them."""

import uuid
from dataclasses import asdict, replace
from itertools import compress
from operator import not_
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graph_reg.core.errors import CannotResume, GraphRegError
from graph_reg.data.node_data import NodeData
from graph_reg.data.splits import Split
from graph_reg.data.table_scaler import TableScaler
from graph_reg.graph import Features, Graph, Labels
from graph_reg.graph.fingerprint import Fingerprint
from graph_reg.tables.assembly import Tables, read_tables
from graph_reg.tables.encoders import FeatureName
from graph_reg.tables.files import split_sheet
from graph_reg.tables.identity import Sample, first_places
from graph_reg.tables.ids import SEVERAL_NODES
from graph_reg.tables.labels import USUAL_LABEL
from graph_reg.tables.objects import is_path, with_labels
from graph_reg.tables.options import SPLIT_SETTINGS, Options, Sources, as_list
from graph_reg.tables.schema import Schema
from graph_reg.tables.splits import draw_parts
from graph_reg.tables.table import as_text, listing

Source: TypeAlias = str | Path | pd.DataFrame
_DRAWN_BY = (*SPLIT_SETTINGS, "time", "group")


class _Loaded(NamedTuple):
    read: Tables
    scaler: TableScaler
    features: Features
    graph: Graph


# The runs of one process share what was read, for as long as the files stay the same.
_last_read: dict[str, _Loaded] = {}


class TableData(NodeData):
    """`TableDataModule` without its loaders, and so without Lightning.

    Args:
        nodes: The node table, a list of them, or a graph: GraphML, GEXF, GML, Pajek.
        edges: The edge list, or several. Without one, nodes are joined to their nearest neighbours.
        label: The column to predict. Blank cells are unlabelled nodes.
        features: A further file of features: .npy, sparse .npz, or JSON lists of feature ids.
        label_files: Tables of ids and further labels, such as those that `suggest` writes.
        batch_size: Train on subgraphs of at most so many nodes, and evaluate in chunks. By default
            each step takes the whole graph.
    """

    def __init__(
        self,
        nodes: list[Source] | Source | nx.Graph,
        edges: list[Source] | Source | None = None,
        label: str | int | None = None,
        features: str | Path | None = None,
        *,
        label_files: list[Source] | Source | None = None,
        batch_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(batch_size)
        sources, column = with_labels(Sources(nodes, edges, features, label_files), label)
        self.options = Options(label=column, **kwargs)
        if self.options.text_model and Path(self.options.text_model).expanduser().is_dir():
            self.options.text_model = _absolute(self.options.text_model)
        self.sources = sources._asdict()
        self.hparams.update(asdict(self.options), batch_size=batch_size)
        for name, given in self.sources.items():
            if as_list(given) and all(map(is_path, as_list(given))):
                paths = list(map(_absolute, as_list(given)))
                self.hparams[name] = paths if isinstance(given, list | tuple) else paths[0]
        self._state: dict[str, Any] = {}
        """What a model remembers of this split, once one has asked for that or has brought it."""

    @property
    def title(self) -> str:
        first = [*as_list(self.hparams.get("nodes")), ""][0]
        return Path(first).name.partition(".")[0] or "table"

    @property
    def input_files(self) -> list[Path]:
        current = [path for name in self.sources for path in as_list(self.hparams.get(name))]
        paths = [split_sheet(path)[0] for path in current + self._state.get("files", [])]
        return [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path])]

    def setup(self, stage: str | None = None) -> None:
        """Read the input and fit the encoders. A trained model brings its own; see `restore`."""
        if self.is_loaded or stage not in (None, "fit"):
            return
        stats = [path.stat() for path in self.input_files if path.is_file()]
        versions = [(stat.st_mtime_ns, stat.st_size) for stat in stats]
        key = repr((versions, dict(self.hparams) | dict.fromkeys(SPLIT_SETTINGS)))
        given = {name for name, source in self.sources.items() if source is not None}
        are_files = given <= self.hparams.keys()
        loaded = _last_read.get(key) if are_files else None
        if loaded is None:
            _last_read.clear()
            loaded = self._fit_tables()
            _last_read.update({key: loaded} if are_files else {})
        self.tables = read = loaded.read
        split = self.draw_split(self.options.split_seed)
        is_fixed = read.parts is not None and (1 in read.parts or not self.options.val_fraction)
        self.num_splits = 1 if is_fixed or read.provenance.time else None
        self.provenance = read.provenance
        self._adopt_tables(*loaded)
        self._use_split(split)

    def draw_split(self, seed: int) -> Split:
        read = self.tables
        parts = draw_parts(
            read.labels, read.parts, read.ids.hashes, self.options, seed, read.provenance.stated
        )
        return Split.from_parts(parts)

    def load_unsplit(self) -> None:
        self._adopt_tables(*self._fit_tables(may_lack_labels=True))
        self._use_split(Split(()))

    def _fit_tables(self, may_lack_labels: bool = False) -> _Loaded:
        read = read_tables(Sources(**self.sources), self.options, None, may_lack_labels)
        lazy = self.batch_size is not None
        return _Loaded(read, *TableScaler.fit_transform(read, self.options.neighbors, lazy))

    def _adopt_tables(
        self, read: Tables, scaler: TableScaler, features: Features, graph: Graph
    ) -> None:
        labels = torch.from_numpy(read.labels).clamp(min=-1)
        values = None if read.values is None else torch.tensor(read.values)
        self._adopt(
            features, graph, labels, read.schema.class_names, read.schema.labels.task, values
        )
        self.node_ids = pd.Index(read.ids.distinct(read.needs_prediction), tupleize_cols=False)
        self.class_values, self.needs_prediction = read.class_values, read.needs_prediction
        self.reading_report, self.tables, self.scaler = read.report, read, scaler
        self.is_labelled, self.has_suggested_labels = read.labels != -1, read.are_suggested
        self.is_skipped = read.is_skipped
        self.num_own_features -= scaler.num_derived

    def _use_split(self, split: Split) -> None:
        super()._use_split(split)
        self._parts, self._state, self.num_new_labels = super().split_parts(), {}, 0
        self._of_training: tuple[Labels, Labels] | None = None
        """On a later export: the labels that the model has seen, and those that it trained on."""

    @property
    def schema(self) -> Schema:
        return self.tables.schema

    @property
    def label_name(self) -> str:
        return (
            self.schema.layout.having("label")[0] if self.tables.table.has_header else USUAL_LABEL
        )

    @property
    def has_marked_test(self) -> bool:
        return self.has_given_split or self.tables.parts is not None

    def describe(self, nodes: np.ndarray) -> pd.DataFrame:
        return self.tables.describe(nodes)

    def find_node(self, name: Any) -> int:
        ids, text = self.tables.ids, as_text(pd.Series([name], dtype=object))
        (node,) = ids.find(text, ids.of_same_kinds(self.needs_prediction))
        if node == SEVERAL_NODES:
            keys = listing(ids.keys[ids.texts == text[0]].tolist())
            raise GraphRegError(f"Several nodes have the id {str(name)!r}; choose among {keys}.")
        if node < 0:
            raise GraphRegError(f"No node has the id {str(name)!r}; take one from the node table.")
        return int(node)

    def feature_names(self) -> list[FeatureName]:
        return self.scaler.feature_names(self.schema)

    def split_parts(self) -> np.ndarray:
        return self._parts

    @property
    def keeps_label(self) -> np.ndarray:
        """So does a label that is new in a later export, unless a split column marks it as test."""
        is_marked = False if self.tables.parts is None else self.tables.parts == 2
        is_test = (self._parts == 2) | is_marked
        return super().keeps_label | ((self.tables.labels >= 0) & ~is_test)

    def fitted_state(self) -> dict[str, Any]:
        if not self._state:  # Only a model needs this, and it takes time.
            read = self.tables
            parts = [np.flatnonzero(self._parts == number) for number in range(3)]
            seen = np.concatenate(parts[:2])
            self._state = {
                "token": uuid.uuid4().hex,
                "schema": self.schema.state(),
                "table_scaler": self.scaler.state(),
                "files": list(map(str, self.input_files)),
                "split_settings": {name: getattr(self.options, name) for name in _DRAWN_BY},
                "parts": [torch.from_numpy(read.ids.hashes[nodes]) for nodes in parts],
                "classes": torch.from_numpy(read.labels[seen]),
                "values": None if self.values is None else self.values[seen],
                **self._target_state(),
                "rows": torch.from_numpy(read.identity.locked_rows(np.concatenate(parts))),
                "sample": vars(read.identity.sample(seen)),
            }
        return self._state

    def fingerprint(self, labels: Labels) -> Fingerprint:
        """Without a sample, whose signs would give away the cells of a narrow table."""
        return replace(super().fingerprint(labels), sample=None)

    def restore(self, state: dict[str, Any], stage: str) -> None:
        """Read the input with the encoders and the class names of training, and find its nodes."""
        if "schema" not in state:
            raise GraphRegError("The model was not trained on tables; use its own data settings.")
        if state["token"] != self._state.get("token"):
            self._restore(state, stage)
        everyone = torch.arange(len(self.labels))
        unread = {"predict": everyone[:0], "test": self.test_labels.nodes}
        self.use_new_labels(unread.get(stage, everyone))

    def use_new_labels(self, scored: Tensor) -> None:
        if self._of_training is None:
            return
        read, (seen, train) = self.tables, self._of_training
        is_new = (read.labels >= 0) & (self._parts < 0)
        if read.parts is not None:
            is_new &= np.isin(read.parts, (0, 1))
        is_new[scored.numpy()] = False
        new = self._labels_of(torch.from_numpy(np.flatnonzero(is_new)))
        self.train_labels = replace(
            train.joined(new), class_weights=self.train_labels.class_weights
        )
        self._remembered, self.num_new_labels = seen.joined(new), len(new)

    def _restore(self, state: dict[str, Any], stage: str) -> None:
        if stage != "fit":
            self._check_split_settings(state["split_settings"])
        elif _sorted_parts(state) != _sorted_parts(self.fitted_state()):
            raise CannotResume("has another split or other labelled nodes")
        loaded, places = self._read_again(state)
        # The place -1, of a new node, takes the last entry.
        earlier = np.repeat([0, 1, 2, -1], [*map(len, state["parts"]), 1])[places]
        self._adopt_tables(*loaded)
        self._use_split(Split.from_parts(self._parts_to_score(earlier)))
        self._state, self._parts = state, earlier
        self._restore_target(state)
        if stage == "test" and (places < 0).all() and self.tables.parts is None and state["sample"]:
            self._check_unseen(Sample(**state["sample"]))
        if state["classes"] is not None:
            nodes = torch.from_numpy(np.flatnonzero((earlier == 0) | (earlier == 1)))
            then = Labels(
                torch.arange(len(state["classes"])), state["classes"], None, state.get("values")
            )
            self._remember_labels(
                replace(then.select(torch.from_numpy(places)[nodes]), nodes=nodes)
            )
            self.train_labels = self.seen_labels.select(torch.from_numpy(earlier)[nodes] == 0)
        if stage != "fit":
            self._of_training = self.seen_labels, self.train_labels

    def _read_again(self, state: dict[str, Any]) -> tuple[_Loaded, np.ndarray]:
        """The input as training read it, and each node's place in that run's `parts`, or -1."""
        schema = Schema.from_state(state["schema"])
        scaler = TableScaler.from_state(state["table_scaler"])
        given = as_list(self.sources["label_files"])
        is_old = [is_path(each) and _absolute(each) in state["files"] for each in given]
        old, new = (list(compress(given, marks)) for marks in (is_old, map(not_, is_old)))
        sources = Sources(**self.sources | {"label_files": new})
        read = read_tables(sources, self.options, schema, old_label_files=old)
        places, ids_hold = _earlier_places(read, scaler, state)
        if old and not ids_hold and schema.layout.id_columns:
            read = read_tables(sources, self.options, schema)
            read.report.append(f"Left out {listing(old)}, whose ids name other nodes here.")
        lazy = self.batch_size is not None
        return _Loaded(read, scaler, *scaler.transform(read, self.options.neighbors, lazy)), places

    def _check_unseen(self, trained: Sample) -> None:
        if self.tables.identity.include_seen(self.test_labels.nodes.numpy(), trained):
            raise GraphRegError(
                "The model was trained on some of these rows, and without the ids of training it "
                "cannot tell which; mark the rows to test in a column, and name that in "
                "--data.split."
            )

    def _check_split_settings(self, trained: dict[str, Any]) -> None:
        for name, then in trained.items():
            given = getattr(self.options, name)
            if given != then and (self.follows_checkpoint or given != getattr(Options, name)):
                raise GraphRegError(
                    f"{name} is {given}, but the model's split was drawn with {then}; leave it "
                    "out, or mark the nodes to test in a column and name that in --data.split."
                )

    def _parts_to_score(self, earlier: np.ndarray) -> np.ndarray:
        """Every label that the model never saw is a test, unless a split column marks some."""
        read, is_seen = self.tables, (earlier == 0) | (earlier == 1)
        is_test = (read.labels >= 0) & ~is_seen & (True if read.parts is None else read.parts == 2)
        counts = {
            "held out in training": (is_test & (earlier == 2)).sum(),
            "new to it": (is_test & (earlier < 0)).sum(),
        }
        left = {
            "that it trained or validated on": ((read.labels >= 0) & is_seen).sum(),
            "not marked as test": ((read.labels >= 0) & ~is_seen & ~is_test).sum(),
            "of classes that it does not know": (read.labels == -2).sum(),
        }
        self.test_report = [
            f"{title}: {', '.join(f'{count:,} {what}' for what, count in groups.items() if count)}"
            for title, groups in (
                ("Scored the labels that the model never saw", counts),
                ("Left out", left),
            )
            if any(groups.values())
        ]
        return np.where(is_test, 2, np.where(is_seen & (read.labels >= 0), earlier, -1))


def _absolute(path: str | Path) -> str:
    """So that the checkpoint finds it from any folder."""
    return str(Path(path).expanduser().absolute())


def _earlier_places(
    read: Tables, scaler: TableScaler, state: dict[str, Any]
) -> tuple[np.ndarray, bool]:
    """Where each node is in the joined `parts` of `state`, or -1; and whether ids still hold."""
    nodes, structure = read.identity, scaler.structure
    if sample := state["sample"] and Sample(**state["sample"]):
        ids_hold = nodes.agree_with(sample, _labels_then_and_now(read, state))
    else:  # A checkpoint of format 1 has only the ids to go by.
        ids_hold = structure is None or bool(np.isin(nodes.ids, structure.known).any())
    if structure and not ids_hold:
        raise GraphRegError(
            "The model knows nodes by their ids and their place in the graph, and these ids name "
            "other nodes; keep the ids of training, or train again on this graph."
        )
    ids, rows = np.concatenate(state["parts"]), state["rows"].numpy()
    return nodes.places_among(ids, rows, sample, ids_hold), ids_hold


def _labels_then_and_now(read: Tables, state: dict[str, Any]) -> np.ndarray:
    if state["classes"] is None:
        return np.empty((2, 0), int)
    places = first_places(read.ids.hashes, np.concatenate(state["parts"][:2]))
    has_both = (places >= 0) & (read.labels >= 0)
    return np.stack([state["classes"].numpy()[places[has_both]], read.labels[has_both]])


def _sorted_parts(state: dict[str, Any]) -> list[list[int]]:
    return [sorted(part.tolist()) for part in state["parts"]]
