"""The data module for named graphs and for PyG's objects."""

import copy
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, Literal, Self, get_args

import torch
from torch import Tensor
from torch_geometric.data import Data, Dataset

from graph_reg.core.errors import CannotResume, GraphRegError, check_choice, check_range
from graph_reg.data import pyg
from graph_reg.data.base import NodeDataModule
from graph_reg.data.sources import canonical_name, load_graph
from graph_reg.data.splits import (
    Split,
    few_label_split,
    fraction_split,
    imbalanced_split,
    masked_split,
    random_split,
    with_label_noise,
)
from graph_reg.graph import Features, Graph, Labels
from graph_reg.graph.fingerprint import Fingerprint, digest
from graph_reg.graph.ordering import positions_in
from graph_reg.graph.scaling import Scaler, Scaling
from graph_reg.tables.options import TASKS

SplitKind = Literal["auto", "public", "few_label", "random", "imbalanced"]
DEFAULT_IMBALANCE = 10.0
DEFAULT_FRACTIONS = (0.6, 0.2, None)


@dataclass(frozen=True, eq=False)
class _Prepared:
    scaler: Scaler
    features: Features
    graph: Graph
    y: Tensor
    masks: dict[str, Tensor]
    task: str
    values: Tensor | None


def _prepare(source: Any, scaling: Scaling, task: str | None, lazy: bool = False) -> _Prepared:
    data = pyg.single_graph(source)
    x = pyg.read_features(data)
    graph, (task, y, values) = pyg.read_graph(data, len(x)), pyg.read_labels(data, len(x), task)
    masks, scaler = pyg.read_masks(source, data, len(x)), Scaler.fit(x, graph, scaling)
    return _Prepared(scaler, scaler.apply(x, lazy=lazy), graph, y, masks, task, values)


@lru_cache(maxsize=2)
def _prepare_named(name: str, scaling: Scaling) -> _Prepared:
    """The result is immutable, so the runs of one process share it."""
    return _prepare(load_graph(name), scaling, "classes")


def _check_fractions(
    train: float | None, val: float | None, test: float | None
) -> tuple[float, float, float | None] | None:
    if train is None:
        if val is not None or test is not None:
            raise GraphRegError("val_fraction and test_fraction need a train_fraction; give one.")
        return None
    check_range("train_fraction", train, 0, 1, ends="(]")
    for name, share in ("val_fraction", val), ("test_fraction", test):
        check_range(name, share or 0, 0, 1)
    if (total := train + (val or 0) + (test or 0)) > 1 + 1e-9:
        raise GraphRegError(f"The split's fractions add up to {total:g}; lower them to at most 1.")
    if val is None:
        val = (1 - train) / 2 if test is None else max(0, 1 - train - test)
    return train, val, test


class GraphDataModule(NodeDataModule):
    """A named graph, or a PyG dataset or `Data` object, and one split of its labelled nodes.

    A graph has `x` of shape (nodes, features), `edge_index` of shape (2, edges) and `y` of shape
    (nodes,). A `y` of shape (nodes, tags) holds 0 or 1 for each tag, and one of fractions a number.

    Args:
        name: digits (the default), Cora, CiteSeer, PubMed, Computers, Photo, CS, Physics, Actor,
            texas or wisconsin, in any letter case.
        dataset: A PyG dataset or `Data` object of your own, in place of a name.
        split: `public` takes the graph's own split, `few_label` thins its training set, and
            `random` draws a new split. `auto` is `public` if there is one, else `random`.
            `imbalanced` is `auto` with fewer training labels for the last half of the classes.
        train_per_class: Training labels of each class. By default 5 for `few_label` and on digits,
            otherwise 20.
        val_per_class: Validation labels of each class in a `random` split. By default 30.
        split_seed: Alone decides the split. With 2-D masks it is the column.
        scaling: `auto` suits the default settings whatever the features' units, `row_sum` makes
            each row sum to 1, and `none` leaves them as they are.
        batch_size: Train on subgraphs of at most so many nodes, and evaluate in chunks. By default
            each step takes the whole graph.
        imbalance_ratio: How many times fewer labels an `imbalanced` split leaves those classes. By
            default 10.
        train_fraction: Draws a random split in which this share of each class trains.
        val_fraction: The share that then validates. By default what `test_fraction` leaves or,
            without that, half of the rest.
        test_fraction: The share that then tests. By default all the rest.
        label_noise: The share of the training and of the validation labels that get another class.
        inductive: Whether training sees neither the validation and test nodes nor their edges.
        task: What `y` holds: classes, tags or number. By default it is worked out.

    Example:
        >>> named = GraphDataModule("digits", train_per_class=3)
        >>> own = GraphDataModule(dataset=graph)
    """

    def __init__(
        self,
        name: str | None = None,
        dataset: Dataset | Data | None = None,
        split: SplitKind = "auto",
        train_per_class: int | None = None,
        val_per_class: int | None = None,
        split_seed: int = 0,
        scaling: Scaling = "auto",
        batch_size: int | None = None,
        imbalance_ratio: float | None = None,
        train_fraction: float | None = None,
        val_fraction: float | None = None,
        test_fraction: float | None = None,
        label_noise: float = 0.0,
        inductive: bool = False,
        task: str | None = None,
    ) -> None:
        super().__init__(batch_size, inductive)
        if not isinstance(name, str | None):
            raise GraphRegError("name must be text; pass a graph of your own as dataset=...")
        if name is not None and dataset is not None:
            raise GraphRegError(f"Both a dataset and the name {name!r} are given; remove one.")
        self.name = canonical_name(name or "digits") if dataset is None else None
        self.dataset = dataset
        self.split = check_choice("split", split, get_args(SplitKind))
        self.is_named = dataset is None
        if train_per_class is not None:
            check_range("train_per_class", train_per_class, 1)
        if val_per_class is not None:
            check_range("val_per_class", val_per_class, 0)
        if imbalance_ratio is not None:
            check_range("imbalance_ratio", imbalance_ratio, 1)
            if split != "imbalanced":
                raise GraphRegError("This split has no imbalance_ratio; set split to imbalanced.")
        self.imbalance_ratio = imbalance_ratio or DEFAULT_IMBALANCE
        self.train_per_class = train_per_class
        self.val_per_class = val_per_class
        self.fractions = _check_fractions(train_fraction, val_fraction, test_fraction)
        by_counts = train_per_class is not None or val_per_class is not None
        if self.fractions and (by_counts or split in ("public", "few_label")):
            other = "counts per class" if by_counts else f"a {split} split"
            raise GraphRegError(f"train_fraction draws a split of its own; remove it, or {other}.")
        self.label_noise = check_range("label_noise", label_noise, 0, 1, ends="[)")
        self.split_seed = check_range("split_seed", split_seed, 0, 2**32 - 1)
        self.scaling = check_choice("scaling", scaling, get_args(Scaling))
        self._task = task and check_choice(
            "task", task, TASKS if dataset is not None else TASKS[:1]
        )
        self.save_hyperparameters(ignore="dataset", logger=False)
        self.hparams["name"] = self.name

    @property
    def title(self) -> str:
        return self.name or type(self.dataset).__name__

    def setup(self, stage: str | None = None) -> None:
        """Load and split the graph. Only training needs training labels."""
        if not self.is_loaded:
            self._load()
        elif stage == "fit":  # A trained model may have had it presented in its own way.
            self._present(self._own, self._own_class_ids())
        if not self.has_given_split:
            self._use_own_split(stage)
        if self.inductive and stage in ("fit", None):
            self._scale_by_training_nodes()

    def _use_own_split(self, stage: str | None) -> None:
        if stage in ("test", "predict"):
            self._use_split(Split(()))
            with suppress(GraphRegError):  # A new graph needs none; see `restore`.
                self._use_split(self.draw_split(self.split_seed))
            return
        self._use_split(self.draw_split(self.split_seed))
        if stage == "fit" or (stage is None and len(self.train_labels)):
            self._check_trainable()

    def _scale_by_training_nodes(self) -> None:
        """Or the held-out nodes would reach training through the features' statistics."""
        x, batch = pyg.read_features(self._data()), self.training_batch()
        assert batch.nodes is not None
        seen = x.index_select(0, batch.nodes)
        scaler = Scaler.fit(seen.coalesce() if seen.is_sparse else seen, batch.graph, self.scaling)
        features = scaler.apply(x, lazy=bool(self.batch_size))
        self._present(replace(self._own, scaler=scaler, features=features), list(self.class_ids))

    def _use_split(self, split: Split) -> None:
        if self.label_noise:
            ids = with_label_noise(self._shown.y, split, self.label_noise, self.split_seed)
            self.labels = positions_in(torch.tensor(self.class_ids, dtype=torch.long), ids)
        super()._use_split(split)

    def with_split_seed(self, seed: int) -> Self:
        other = copy.copy(self)
        other.split_seed = seed
        other.setup("fit")
        return other

    def _load(self) -> None:
        if self.name is None:
            self._own = _prepare(self.dataset, self.scaling, self._task, bool(self.batch_size))
        else:
            self._own = _prepare_named(self.name, self.scaling)
        if self._own.values is not None:
            self._check_settings_without_classes()
        self.num_splits = self._count_splits()
        self._present(self._own, self._own_class_ids())
        self._use_split(Split(()))

    def _check_settings_without_classes(self) -> None:
        counts = self.train_per_class is not None or self.val_per_class is not None
        if counts or self.label_noise or self.split in ("few_label", "imbalanced"):
            raise GraphRegError(
                f"The task is {self._own.task}, so there are no classes to count, thin or swap; "
                "leave out label_noise and the counts per class, and split by masks or fractions."
            )

    def _own_class_ids(self) -> list[int]:
        if self._own.values is not None:
            return list(range(self._own.values.shape[1]))
        return self._own.y[self._own.y >= 0].unique().tolist()

    def _present(self, prepared: _Prepared, class_ids: list[int]) -> None:
        labels = positions_in(torch.tensor(class_ids, dtype=torch.long), prepared.y)
        labels, names = (
            (labels if prepared.values is None else prepared.y),
            list(map(str, class_ids)),
        )
        names = ["y"] if prepared.task == "number" else names
        self._adopt(
            prepared.features, prepared.graph, labels, names, prepared.task, prepared.values
        )
        self.class_ids, self.class_values, self._shown = class_ids, class_ids, prepared
        if hasattr(self, "train_labels"):
            parts = (self.train_labels, self.val_labels, self.test_labels)
            self._use_split(Split(*(part.nodes for part in parts)))

    def _check_trainable(self) -> None:
        if not self.is_labelled.any():
            raise GraphRegError(
                "The graph has no labels; set data.y, with -1 for unlabelled nodes."
            )
        if self.num_classes < 2 and self.values is None:
            raise GraphRegError("y holds fewer than two classes; label nodes of at least two.")
        if len(self.train_labels) == 0:
            raise GraphRegError(
                "train_mask is missing or marks no labelled node; provide it or train_idx, or set "
                "split to random."
            )

    def _split_kind(self) -> str:
        if self.split in ("auto", "imbalanced"):
            return "public" if self._own.masks and not self.fractions else "random"
        return self.split

    def _count_splits(self) -> int | None:
        if self._split_kind() != "public":
            return None
        columns = [mask.shape[1] for mask in self._own.masks.values() if mask.dim() == 2]
        return min(columns, default=None if self.split == "imbalanced" or self.label_noise else 1)

    def draw_split(self, seed: int) -> Split:
        split = self._balanced_split(seed)
        if self.split == "imbalanced" and len(split.train):
            return imbalanced_split(split, self._own.y, self.imbalance_ratio, seed)
        return split

    def _balanced_split(self, seed: int) -> Split:
        kind, y = self._split_kind(), self._own.y
        if self.fractions or (kind == "random" and self._own.values is not None):
            return fraction_split(y, *self.fractions or DEFAULT_FRACTIONS, seed)
        if kind == "random":
            per_class = self.train_per_class or (5 if self.name == "digits" else 20)
            validating = 30 if self.val_per_class is None else self.val_per_class
            return random_split(y, per_class, validating, seed)
        if not self._own.masks:
            raise GraphRegError(f"This graph has no masks for a {kind} split; set split to random.")
        if self.val_per_class is not None:
            raise GraphRegError(f"A {kind} split has no val_per_class; set split to random.")
        public = masked_split(self._own.masks, y, seed)
        if kind == "few_label":
            return few_label_split(public, y, self.train_per_class or 5, seed)
        if self.train_per_class is not None:
            raise GraphRegError(
                "A public split has no train_per_class; set split to few_label or random."
            )
        return public

    def fitted_state(self) -> dict[str, Any]:
        return {
            "num_nodes": self.graph.num_nodes,
            "fingerprint": self.fingerprint(self.seen_labels).state(),
            "split_digest": self._split_digest(),
            "train_nodes": self.train_labels.nodes,
            "class_ids": list(self.class_ids),
            **self._target_state(),
            "uses_edge_attr": True,
            "scaling": self.scaling,
            "scaler": asdict(self._shown.scaler),
        }

    def _split_digest(self) -> str:
        return digest([self.train_labels.nodes, self.val_labels.nodes])

    def restore(self, state: dict[str, Any], stage: str) -> None:
        """Scale and number the classes as in training, and refuse what would score wrongly."""
        if state.get("scaling") != self.scaling:
            raise GraphRegError(
                f"The model was trained with scaling {state.get('scaling', 'of tables')}, not "
                f"{self.scaling}; use the data settings of its run."
            )
        self._present(self._as_in_training(state), state["class_ids"])
        seen = self._labels_of_training(state)
        if stage == "test" and not self.has_given_split:
            self._use_split(self._test_split(is_new=bool(state["fingerprint"]) and seen is None))
        if stage != "predict":
            self._check_split(state, seen, stage)
        if seen is not None:
            self._remember_labels(seen)
        self._restore_target(state)
        scored = {"fit": ("train", "val"), "validate": ("train", "val"), "test": ("test",)}
        for part in scored.get(stage, ()):
            labels = getattr(self, f"{part}_labels")
            if len(unknown := labels.nodes[labels.classes < 0]):
                node = int(unknown[0])
                raise GraphRegError(
                    f"Node {node} has the class {int(self._own.y[node])}, which the model "
                    "does not know; number the classes as in training, or set that label to -1."
                )

    def _labels_of_training(self, state: dict[str, Any]) -> Labels | None:
        """Its training and validation labels, if this is its graph. Format 1 has none."""
        if state["fingerprint"] is None:
            return None
        fingerprint = Fingerprint.from_state(state["fingerprint"])
        # Another graph's strata have other bounds.
        return fingerprint.labels_on(
            self.features, self.graph, None if "target" in state else self.labels
        )

    def _test_split(self, is_new: bool) -> Split:
        """On a new graph that states no split, every label is a test."""
        stated = self._own.masks or self.train_per_class or self.val_per_class or self.fractions
        if stated or self.split != "auto" or not is_new:
            return self.draw_split(self.split_seed)
        return Split((), (), (self._own.y >= 0).nonzero().squeeze(1))

    def _as_in_training(self, state: dict[str, Any]) -> _Prepared:
        prepared, scaler = self._own, Scaler(**state["scaler"])
        task, width = state.get("target", {}).get("task", "classes"), len(state["class_ids"])
        if (
            prepared.task != task
        ):  # Without labels, or with whole numbers alone, y does not show it.
            _, y, values = pyg.read_labels(self._data(), prepared.graph.num_nodes, task)
            values = values.expand(-1, width) if values is not None and (y < 0).all() else values
            self._own = prepared = replace(prepared, task=task, y=y, values=values)
        if prepared.values is not None and prepared.values.shape[1] != width:
            raise GraphRegError(f"The model knows {width} tags; give y a column for each.")
        if not state["uses_edge_attr"] and prepared.graph.edge_features is not None:
            graph = pyg.read_graph(self._data(), prepared.graph.num_nodes, use_edge_attr=False)
            prepared = replace(prepared, graph=graph)
        # Features of another width are left for the model to refuse.
        if scaler.suits(prepared.features.shape[1]) and not scaler.equals(prepared.scaler):
            features = scaler.apply(pyg.read_features(self._data()), lazy=bool(self.batch_size))
            prepared = replace(prepared, scaler=scaler, features=features)
        return prepared

    def _data(self) -> Data:
        return pyg.single_graph(self.dataset) if self.name is None else load_graph(self.name)

    def _check_split(self, state: dict[str, Any], seen: Labels | None, stage: str) -> None:
        is_same_split = state["split_digest"] == self._split_digest()
        if is_same_split and stage != "test":
            return
        if stage == "fit":
            raise CannotResume("has another split or other labelled nodes")
        if state["fingerprint"] is None:  # Format 1 knows its split by the digest alone.
            leaks = state["num_nodes"] == self.graph.num_nodes and not is_same_split
        elif seen is None:
            leaks = False
        elif stage == "test":
            leaks = bool(torch.isin(self.test_labels.nodes, seen.nodes).any())
        else:
            leaks = bool(torch.isin(self.val_labels.nodes, state["train_nodes"]).any())
        if leaks:
            raise GraphRegError(
                "The model was trained on another split, so it may have seen these held-out "
                "labels; use the data settings of its run."
            )
