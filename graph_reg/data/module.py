"""The data module for named graphs and for PyG's objects."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, Literal, get_args

import torch
from torch import Tensor
from torch_geometric.data import Data, Dataset

from graph_reg.data import checks
from graph_reg.data.base import NodeDataModule, digest
from graph_reg.data.scaling import Scaler, Scaling
from graph_reg.data.sources import canonical_name, load_graph
from graph_reg.data.splits import (
    MASKS,
    Split,
    few_label_split,
    has_masks,
    imbalanced_split,
    public_split,
    random_split,
)
from graph_reg.errors import GraphRegError, check_choice, check_range
from graph_reg.graph import Features, Graph

SplitKind = Literal["auto", "public", "few_label", "random", "imbalanced"]
DEFAULT_IMBALANCE = 10.0


@dataclass(frozen=True, eq=False)
class _Prepared:
    scaler: Scaler
    features: Features
    graph: Graph
    labels: Tensor
    masks: Data


def _prepare(data: Data, scaling: Scaling, lazy: bool = False) -> _Prepared:
    x = checks.read_features(data)
    graph, labels = checks.read_graph(data, len(x)), checks.read_labels(data, len(x))
    scaler = Scaler.fit(x, graph, scaling)
    masks = Data(**{name: data[name] for name in MASKS if name in data})
    return _Prepared(scaler, scaler.apply(x, lazy=lazy), graph, labels, masks)


@lru_cache(maxsize=2)
def _prepare_named(name: str, scaling: Scaling) -> _Prepared:
    """The result is immutable, so the runs of one process share it."""
    return _prepare(load_graph(name), scaling)


class GraphDataModule(NodeDataModule):
    """A named graph, or a PyG dataset or `Data` object, and one split of its labelled nodes.

    Args:
        name: digits (the default), Cora, CiteSeer, PubMed, Computers, Photo, CS, Physics, Actor,
            texas or wisconsin, in any letter case.
        dataset: A PyG dataset or `Data` object of your own, in place of a name.
        split: `public` takes the graph's own masks, `few_label` thins their training set, and
            `random` draws a new split. `auto` is `public` if there are masks, else `random`.
            `imbalanced` is `auto` with fewer training labels for the last half of the classes.
        train_per_class: Training labels of each class. By default 5 for `few_label` and on digits,
            otherwise 20.
        val_per_class: Validation labels of each class in a `random` split. By default 30.
        split_seed: Alone decides the split. With 2-D masks it is the column.
        scaling: `auto` suits the default settings whatever the features' units, `row_sum` makes
            each row sum to 1, and `none` leaves them as they are.
        batch_size: Train on subgraphs of at most so many nodes, and evaluate in pieces. By default
            each step takes the whole graph.
        imbalance_ratio: How many times fewer labels an `imbalanced` split leaves those classes. By
            default 10.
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
    ) -> None:
        super().__init__(batch_size)
        if not isinstance(name, str | None):
            raise GraphRegError("name must be text; pass a graph of your own as dataset=...")
        if name is not None and dataset is not None:
            raise GraphRegError(f"Both a dataset and the name {name!r} are given; remove one.")
        self.name = canonical_name(name or "digits") if dataset is None else None
        self.dataset = dataset
        self.split = check_choice("split", split, get_args(SplitKind))
        for setting, count in (
            ("train_per_class", train_per_class),
            ("val_per_class", val_per_class),
        ):
            if count is not None:
                check_range(setting, count, 1)
        if imbalance_ratio is not None:
            check_range("imbalance_ratio", imbalance_ratio, 1)
            if split != "imbalanced":
                raise GraphRegError("This split has no imbalance_ratio; set split to imbalanced.")
        self.imbalance_ratio = imbalance_ratio or DEFAULT_IMBALANCE
        self.train_per_class = train_per_class
        self.val_per_class = val_per_class
        self.split_seed = check_range("split_seed", split_seed, 0, 2**32 - 1)
        self.scaling = check_choice("scaling", scaling, get_args(Scaling))
        self.save_hyperparameters(ignore="dataset", logger=False)
        self.hparams["name"] = self.name

    @property
    def title(self) -> str:
        return self.name or type(self.dataset).__name__

    def setup(self, stage: str | None = None) -> None:
        if self.is_loaded:
            return
        if self.name is None:
            prepared = _prepare(
                checks.single_graph(self.dataset), self.scaling, bool(self.batch_size)
            )
        else:
            prepared = _prepare_named(self.name, self.scaling)
        labels = prepared.labels
        split = self._draw_split(prepared.masks, labels)
        if self.split == "imbalanced":
            split = imbalanced_split(split, labels, self.imbalance_ratio, self.split_seed)
        self.num_splits, self._scaler = self._count_splits(prepared.masks), prepared.scaler
        class_names = [str(number) for number in range(int(labels.max()) + 1)]
        self._adopt(prepared.features, prepared.graph, labels, split, class_names)

    def _split_kind(self, masks: Data) -> str:
        if self.split in ("auto", "imbalanced"):
            return "public" if has_masks(masks) else "random"
        return self.split

    def _count_splits(self, masks: Data) -> int | None:
        if self._split_kind(masks) != "public":
            return None
        mask = torch.as_tensor(masks.train_mask)
        if mask.dim() == 2:
            return mask.shape[1]
        return None if self.split == "imbalanced" else 1

    def _draw_split(self, masks: Data, labels: Tensor) -> Split:
        kind = self._split_kind(masks)
        if kind == "random":
            per_class = self.train_per_class or (5 if self.name == "digits" else 20)
            return random_split(labels, per_class, self.val_per_class or 30, self.split_seed)
        if not has_masks(masks):
            raise GraphRegError(f"This graph has no masks for a {kind} split; set split to random.")
        if self.val_per_class is not None:
            raise GraphRegError(f"A {kind} split has no val_per_class; set split to random.")
        public = public_split(masks, labels, self.split_seed)
        if kind == "few_label":
            return few_label_split(public, labels, self.train_per_class or 5, self.split_seed)
        if self.train_per_class is not None:
            raise GraphRegError(
                "A public split has no train_per_class; set split to few_label or random."
            )
        return public

    def fitted_state(self) -> dict[str, Any]:
        return {
            "num_nodes": self.graph.num_nodes,
            "split_digest": digest([self.train_labels.nodes, self.val_labels.nodes]),
            "scaling": self.scaling,
            "scaler": asdict(self._scaler),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Scale a graph of the user's as in training, and refuse data that would score wrongly."""
        if state.get("scaling") != self.scaling:
            raise GraphRegError(
                f"The model was trained with scaling {state.get('scaling', 'of tables')}, not "
                f"{self.scaling}; use the data settings of its run."
            )
        own = self.fitted_state()
        scoring = self.trainer is not None and not self.trainer.predicting
        same_graph = state["num_nodes"] == own["num_nodes"]
        if scoring and same_graph and state["split_digest"] != own["split_digest"]:
            raise GraphRegError(
                "The model was trained on another split, so it may have seen these held-out "
                "labels; use the data settings of its run."
            )
        if self.name is None:
            self._scaler = Scaler(**state["scaler"])
            x = checks.read_features(checks.single_graph(self.dataset))
            self.features = self._scaler.apply(x, lazy=bool(self.batch_size))
