"""What models and reports ask of any graph with labels. It needs no Lightning."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.settings import plain_settings
from graph_reg.data.class_settings import ClassWeight, class_weights
from graph_reg.data.splits import PARTS, Split, as_mask, masked_split
from graph_reg.graph import Batch, EvaluationBatch, Features, Graph, Labels, SparseFeatures
from graph_reg.graph.fingerprint import Fingerprint, digest
from graph_reg.graph.lazy import LazyFeatures
from graph_reg.graph.loaders import MIN_BATCH_SIZE
from graph_reg.tables.description import overview
from graph_reg.tables.encoders import FeatureName
from graph_reg.tables.provenance import Provenance
from graph_reg.targets import Target, new_target, stored_target


class NodeData:
    """One graph and one split of its labelled nodes. The attributes exist after `setup`."""

    features: Features
    graph: Graph
    labels: Tensor
    """Every node's class, or -1. Only reports and pictures may read it."""
    values: Tensor | None
    """Every node's tags or number, if that is the `task`. `labels` then has their strata."""
    task: str
    target: Target
    """What is predicted. Tags, or the one number, count as `num_classes` and have `class_names`."""
    train_labels: Labels
    val_labels: Labels
    test_labels: Labels
    num_features: int
    num_own_features: int
    """The first so many describe the node itself. The rest are derived from the edges."""
    num_classes: int
    class_names: list[str]
    class_ids: Sequence[int]
    """The number by which the user knows each class."""
    class_values: Sequence[Any]
    """Each class as the user's own labels have it: as a number, say."""
    node_ids: Any
    needs_prediction: np.ndarray
    """False for nodes of a kind that cannot have the label."""
    is_labelled: np.ndarray
    """True also for a label that a trained model does not know."""
    is_skipped: np.ndarray
    """True for a node that the user was asked about, and could not label."""
    num_splits: int | None
    """How many splits `split_seed` chooses among; None if it draws at random."""

    def __init__(self, batch_size: int | None = None, inductive: bool = False) -> None:
        super().__init__()
        if batch_size is not None:
            check_range("batch_size", batch_size, MIN_BATCH_SIZE)
        self.batch_size = batch_size
        self.inductive = inductive
        self.reading_report: list[str] = []
        self.test_report: list[str] = []
        self.num_new_labels = 0
        """How many of the `seen_labels` came after the fit."""
        self.has_given_split = False
        self.has_suggested_labels = False
        self.provenance = Provenance()
        self.is_named = False
        """Whether it is one of the benchmark graphs, and not the user's own."""
        self.follows_checkpoint = False
        """Whether the settings began as a checkpoint's, so that any difference is the user's."""

    @cached_property
    def hparams(self) -> Any:
        return {}

    @property
    def title(self) -> str:
        """What to call the graph in folder names and reports."""
        raise NotImplementedError

    @property
    def input_files(self) -> list[Path]:
        """The user's files, which no output may replace."""
        return []

    @property
    def settings(self) -> dict[str, Any]:
        """The settings, as a result or a checkpoint records them."""
        given = {"given_split": True} if self.has_given_split else {}
        return plain_settings(self.hparams) | given

    @property
    def is_loaded(self) -> bool:
        return hasattr(self, "graph")

    def setup(self, stage: str | None = None) -> None:
        """Load, check and split the graph, once."""
        raise NotImplementedError

    def fitted_state(self) -> dict[str, Any]:
        """What a trained model must remember of its data, as tensors and plain values."""
        raise NotImplementedError

    def restore(self, state: dict[str, Any], stage: str) -> None:
        """Present the data as a model that remembers `state` expects it, or refuse."""
        raise NotImplementedError

    def use_new_labels(self, scored: Tensor) -> None:
        """Let a trained model read the labels that it never saw, but not those of these nodes."""

    def fingerprint(self, labels: Labels) -> Fingerprint:
        """These labels, and what a model that is given bare tensors knows their graph by."""
        return Fingerprint.of(self.features, self.graph, labels)

    def draw_split(self, seed: int) -> Split:
        """The split that these settings give with that `split_seed`."""
        raise NotImplementedError

    def with_split_seed(self, seed: int) -> Self:
        """A data module that shares this one's loaded graph, as that `split_seed` presents it."""
        return self.with_split(self.draw_split(seed))

    def with_split(self, split: Split) -> Self:
        """A data module that shares this one's loaded graph, and has another split of it."""
        if not self.is_loaded:
            self._load()
        masks = {part: as_mask(getattr(split, part), len(self.labels), part) for part in PARTS}
        for part, mask in masks.items():
            if len(blank := (mask & (self.labels < 0)).nonzero()):
                raise GraphRegError(f"Node {int(blank[0])} has no label; take it out of {part}.")
        other = copy.copy(self)
        other.has_given_split = True
        other._use_split(masked_split(masks, self.labels))
        return other

    def _load(self) -> None:
        """Load the graph, even if its own split cannot be drawn."""
        self.setup()

    def load_unsplit(self) -> None:
        """Load the graph, even if it has no label."""
        self._load()

    @property
    def label_name(self) -> str:
        """What the user calls the label."""
        return "label"

    def describe(self, nodes: np.ndarray) -> pd.DataFrame:
        """These nodes' ids, and any columns that a person would know them by."""
        return pd.DataFrame({"id": nodes})

    def find_node(self, name: Any) -> int:
        """The number of the node that has this id."""
        if not (str(name).isdecimal() and int(name) < len(self.labels)):
            raise GraphRegError(f"There is no node {name}; they are 0 to {len(self.labels) - 1}.")
        return int(name)

    def feature_names(self) -> list[FeatureName]:
        return [FeatureName("x", f"column {number}") for number in range(self.num_features)]

    @property
    def has_marked_test(self) -> bool:
        """Whether the user has chosen the test nodes, so that they are not drawn from the rest."""
        return self.has_given_split or self.settings.get("split") is not None

    def _adopt(
        self,
        features: Features,
        graph: Graph,
        labels: Tensor,
        class_names: list[str],
        task: str = "classes",
        values: Tensor | None = None,
    ) -> None:
        self.task, self.values = task, values
        self.num_features, self.num_classes = features.shape[1], len(class_names)
        self.num_own_features, self.is_labelled = self.num_features, (labels >= 0).numpy()
        self.class_names, self.class_ids = class_names, range(len(class_names))
        self.labels, self.features, self.graph = labels, features, graph
        self.node_ids, self.needs_prediction = range(len(labels)), np.ones(len(labels), bool)
        self.is_skipped = ~self.needs_prediction

    def _use_split(self, split: Split) -> None:
        self._remembered: Labels | None = None
        parts = (torch.as_tensor(getattr(split, part), dtype=torch.long) for part in PARTS)
        self.train_labels, self.val_labels, self.test_labels = map(self._labels_of, parts)
        self.target = new_target(self.task, self.class_names, self.seen_labels)

    def _labels_of(self, nodes: Tensor) -> Labels:
        return Labels(
            nodes, self.labels[nodes], values=None if self.values is None else self.values[nodes]
        )

    def _target_state(self) -> dict[str, Any]:
        """For `fitted_state`. Classes need none."""
        return {} if self.values is None else {"target": self.target.state()}

    def _restore_target(self, state: dict[str, Any]) -> None:
        if "target" in state:
            self.target = stored_target(state["target"])

    def _remember_labels(self, trained: Labels) -> None:
        """Let the labels of training hold on these nodes, unless the data now says otherwise."""
        now = self._labels_of(trained.nodes)
        self._remembered = _filled_in(now, trained, torch.arange(len(now)))

    def weigh_classes(self, setting: ClassWeight) -> None:
        """Set each class's weight in the training and the validation loss."""
        weights = class_weights(setting, self.train_labels, self.class_names)
        self.train_labels = replace(self.train_labels, class_weights=weights)
        self.val_labels = replace(self.val_labels, class_weights=weights)

    @property
    def seen_labels(self) -> Labels:
        """The training and validation labels: all that a model may read.

        On a later export they are those of training, even if its label column is gone, and any
        new ones that are not to be scored.
        """
        if self._remembered is not None:
            return self._remembered
        seen = self._labels_of(torch.cat([self.train_labels.nodes, self.val_labels.nodes]))
        return replace(seen, class_weights=self.train_labels.class_weights).select(
            seen.classes >= 0
        )

    @property
    def given_labels(self) -> Labels:
        """For every node, its label here or else that of training. Those of class -1 have none."""
        seen = self.seen_labels
        return _filled_in(self._labels_of(torch.arange(self.graph.num_nodes)), seen, seen.nodes)

    @property
    def keeps_label(self) -> np.ndarray:
        """For each node, whether its label was given as a fact, and not held back as a test."""
        return np.bincount(self.seen_labels.nodes, minlength=self.graph.num_nodes) > 0

    @property
    def num_unlabelled(self) -> int:
        """How many nodes that need a prediction have no label that a model may read."""
        return int(self.needs_prediction.sum()) - len(self.seen_labels)

    def class_columns(self, outputs: Tensor) -> Tensor:
        """A predictor's outputs with a column for each class, less those of ids that none has."""
        has_gaps = self.values is None and outputs.shape[1] != self.num_classes
        return outputs[:, list(self.class_ids)] if has_gaps else outputs

    def split_parts(self) -> np.ndarray:
        """For each node: 0 if the model trained on it, 1 if it validated, 2 if it tests, or -1."""
        parts = np.full(self.graph.num_nodes, -1)
        for number, part in enumerate((self.train_labels, self.val_labels, self.test_labels)):
            parts[part.nodes.numpy()] = number
        return parts

    def overview(self) -> list[str]:
        """How the input was read, and the counts."""
        edges, features = self.graph.edge_matrix.to_scipy(), f"{self.num_features:,}"
        return [*self.reading_report, *overview(edges, features, *self.described_labels)]

    @property
    def described_labels(self) -> tuple[list[str], np.ndarray, np.ndarray | None, np.ndarray]:
        """The names, the labels, any values and the parts, as a description takes them."""
        values = None if self.values is None or self.task == "ranking" else self.values.numpy()
        return self.class_names, self.labels.numpy(), values, self.split_parts()

    def equals(self, other: "NodeData") -> bool:
        return other is self or (other.is_loaded and other.digest() == self.digest())

    def digest(self) -> str:
        """A hash of the graph, its features, its labels, its split and its batches."""
        matrices = [self.graph.adjacency]
        parts = (self.train_labels, self.val_labels, self.test_labels)
        tensors = [self.labels, *(part.nodes for part in parts)]
        if isinstance(self.features, SparseFeatures):
            matrices.append(self.features.matrix)
        elif isinstance(self.features, LazyFeatures):
            tensors += [self.features.raw, self.features.select_rows(torch.arange(1)).to_dense()]
            tensors += [self.features.further] if self.features.further.numel() else []
        else:
            tensors.append(self.features.to_dense())
        if self.graph.edge_features is not None:
            tensors.append(self.graph.edge_features.rows)
        if self.values is not None:
            tensors.append(
                self.values.nan_to_num() if self.values.is_floating_point() else self.values
            )
        if self.batch_size is not None:
            tensors.append(torch.tensor([self.batch_size]))
        if self.inductive:
            tensors.append(torch.tensor([True]))
        tensors += map(torch.tensor, self.provenance.stated.values())
        for matrix in matrices:
            tensors += [matrix.pattern.offsets, matrix.pattern.columns, matrix.values]
        return digest(tensors)

    def training_batch(self) -> Batch:
        """All that training may see."""
        whole = Batch(self.features, self.graph, self.train_labels)
        return whole.without(self.val_labels, self.test_labels) if self.inductive else whole

    def evaluation_batch(self, part: str | None = None) -> EvaluationBatch:
        """The whole graph, with the labels of the part `val` or `test` if that is to be scored.

        If the split is inductive, validation does not see the test nodes.
        """
        if not self.is_loaded:
            raise GraphRegError("The model is untrained; fit it first, or give a ckpt_path.")
        held_out = self.test_labels if part == "test" else self.val_labels
        if part and len(held_out) == 0:
            raise GraphRegError(f"The split has no labelled {part} node; give it some.")
        batch = EvaluationBatch(
            self.features,
            self.graph,
            self.train_labels,
            held_out,
            self.batch_size,
            self.seen_labels,
        )
        return batch.without(self.test_labels) if self.inductive and part == "val" else batch


def _filled_in(labels: Labels, others: Labels, rows: Tensor) -> Labels:
    """With the `others` in these rows, where the rows have no label."""
    is_blank = labels.classes[rows] < 0
    rows, others = rows[is_blank], others.select(is_blank)
    values = labels.values
    if values is not None and others.values is not None:
        values = values.index_copy(0, rows, others.values)
    return Labels(labels.nodes, labels.classes.index_copy(0, rows, others.classes), values=values)
