"""The data module."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, get_args

import torch
from lightning import LightningDataModule
from torch import Tensor
from torch_geometric.data import Data, Dataset

from graph_reg.data import checks
from graph_reg.data.scaling import Scaler, Scaling
from graph_reg.data.sources import canonical_name, load_graph
from graph_reg.data.splits import (
    MASKS,
    Split,
    few_label_split,
    has_masks,
    public_split,
    random_split,
)
from graph_reg.errors import GraphRegError, check_choice, check_range
from graph_reg.graph import Batch, EvaluationBatch, Features, Graph, Labels, SparseFeatures

SplitKind = Literal["auto", "public", "few_label", "random"]


class WholeGraph:
    """A loader of one batch. Unlike a `DataLoader` it costs nothing and draws no random number."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def __iter__(self) -> Iterator[Batch]:
        yield self.batch

    def __len__(self) -> int:
        return 1


@dataclass(frozen=True, eq=False)
class _Prepared:
    features: Features
    graph: Graph
    labels: Tensor
    masks: Data


def _prepare(data: Data, scaling: Scaling) -> _Prepared:
    x = checks.read_features(data)
    graph = checks.read_graph(data, len(x))
    return _Prepared(
        Scaler.fit(x, graph, scaling).apply(x),
        graph,
        checks.read_labels(data, len(x)),
        Data(**{name: data[name] for name in MASKS if name in data}),
    )


def _digest(tensors: list[Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(str(tensor.shape).encode())
        digest.update(tensor.contiguous().numpy().data)
    return digest.hexdigest()


@lru_cache(maxsize=2)
def _prepare_named(name: str, scaling: Scaling) -> _Prepared:
    """The result is immutable, so the runs of one process share it."""
    return _prepare(load_graph(name), scaling)


class GraphDataModule(LightningDataModule):
    """One graph and one split of its labelled nodes.

    Args:
        name: digits (the default), Cora, CiteSeer, PubMed, Computers, Photo, CS, Physics, Actor,
            texas or wisconsin, in any letter case.
        dataset: A PyG dataset or `Data` object of your own, in place of a name.
        split: `public` takes the graph's own masks, `few_label` thins their training set, and
            `random` draws a new split. `auto` is `public` if there are masks, else `random`.
        train_per_class: Training labels of each class. By default 5 for `few_label` and on digits,
            otherwise 20.
        val_per_class: Validation labels of each class in a `random` split. By default 30.
        split_seed: Alone decides the split. With 2-D masks it is the column.
        scaling: `auto` suits the default settings whatever the features' units, `row_sum` makes
            each row sum to 1, and `none` leaves them as they are.
    """

    features: Features
    graph: Graph
    train_labels: Labels
    val_labels: Labels
    test_labels: Labels
    labels: Tensor
    num_features: int
    num_classes: int
    num_splits: int | None
    """How many splits `split_seed` chooses among; None if it draws at random."""

    def __init__(
        self,
        name: str | None = None,
        dataset: Dataset | Data | None = None,
        split: SplitKind = "auto",
        train_per_class: int | None = None,
        val_per_class: int | None = None,
        split_seed: int = 0,
        scaling: Scaling = "auto",
    ) -> None:
        super().__init__()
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
        self.train_per_class = train_per_class
        self.val_per_class = val_per_class
        self.split_seed = check_range("split_seed", split_seed, 0, 2**32 - 1)
        self.scaling = check_choice("scaling", scaling, get_args(Scaling))
        self.save_hyperparameters(ignore="dataset", logger=False)
        self.hparams["name"] = self.name

    @property
    def title(self) -> str:
        """What to call the graph in folder names and reports."""
        return self.name or type(self.dataset).__name__

    @property
    def class_names(self) -> list[str]:
        """What to call each class in predictions and pictures."""
        return [str(number) for number in range(self.num_classes)]

    def setup(self, stage: str | None = None) -> None:
        """Load, check and split the graph, once."""
        if hasattr(self, "graph"):
            return
        if self.name is None:
            prepared = _prepare(checks.single_graph(self.dataset), self.scaling)
        else:
            prepared = _prepare_named(self.name, self.scaling)
        labels = prepared.labels
        split = self._draw_split(prepared.masks, labels)
        self.num_splits = self._count_splits(prepared.masks)
        self.train_labels, self.val_labels, self.test_labels = (
            Labels(nodes, labels[nodes]) for nodes in (split.train, split.val, split.test)
        )
        self.num_features = prepared.features.shape[1]
        self.num_classes = int(labels.max()) + 1
        self.labels, self.features, self.graph = labels, prepared.features, prepared.graph

    def _split_kind(self, masks: Data) -> str:
        if self.split == "auto":
            return "public" if has_masks(masks) else "random"
        return self.split

    def _count_splits(self, masks: Data) -> int | None:
        if self._split_kind(masks) != "public":
            return None
        mask = torch.as_tensor(masks.train_mask)
        return mask.shape[1] if mask.dim() == 2 else 1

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

    def train_dataloader(self) -> WholeGraph:
        return self._loader(Batch(self.features, self.graph, self.train_labels))

    def val_dataloader(self) -> WholeGraph:
        return self._evaluation_loader(self.val_labels)

    def test_dataloader(self) -> WholeGraph:
        if len(self.test_labels) == 0:
            raise GraphRegError("The split has no labelled test node; add some to test_mask.")
        return self._evaluation_loader(self.test_labels)

    def predict_dataloader(self) -> WholeGraph:
        return self.train_dataloader()

    def _evaluation_loader(self, held_out: Labels) -> WholeGraph:
        return self._loader(EvaluationBatch(self.features, self.graph, self.train_labels, held_out))

    def _loader(self, batch: Batch) -> WholeGraph:
        # Moved once, so that the graph keeps its cached forms from epoch to epoch.
        return WholeGraph(batch.to(self.trainer.strategy.root_device) if self.trainer else batch)

    def transfer_batch_to_device(
        self, batch: Batch, device: torch.device, dataloader_idx: int
    ) -> Batch:
        return batch.to(device)

    def digest(self) -> str:
        """A hash of the graph, its features, its labels and its split."""
        features = self.features
        matrices = [self.graph.adjacency]
        tensors = [
            self.labels,
            self.train_labels.nodes,
            self.val_labels.nodes,
            self.test_labels.nodes,
        ]
        if isinstance(features, SparseFeatures):
            matrices.append(features.matrix)
        else:
            tensors.append(features.to_dense())
        for matrix in matrices:
            tensors += [matrix.pattern.offsets, matrix.pattern.columns, matrix.values]
        return _digest(tensors)

    def state_dict(self) -> dict[str, Any]:
        return {
            "num_nodes": self.graph.num_nodes,
            "split_digest": _digest([self.train_labels.nodes, self.val_labels.nodes]),
            "scaling": self.scaling,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Refuse a checkpoint whose scores on this data would be wrong."""
        if self.trainer is None:  # Built from the checkpoint's own settings.
            return
        if state_dict["scaling"] != self.scaling:
            raise GraphRegError(
                f"The checkpoint was trained with scaling {state_dict['scaling']}, not "
                f"{self.scaling}; use the same."
            )
        same_graph = state_dict["num_nodes"] == self.graph.num_nodes
        if same_graph and state_dict != self.state_dict() and not self.trainer.predicting:
            raise GraphRegError(
                "The checkpoint was trained on another split, so it may have seen these held-out "
                "labels; use the data settings of its run."
            )
