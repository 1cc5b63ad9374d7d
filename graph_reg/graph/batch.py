"""What a step sees. A training step's batch holds no validation or test label."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from graph_reg.core.errors import GraphRegError
from graph_reg.graph.features import Features
from graph_reg.graph.graph import Graph


@dataclass(frozen=True, eq=False)
class Labels:
    """Some nodes, their classes, and each class's weight in the loss if those differ.

    `nodes` and `classes` have the shape (labels,), and `class_weights` the shape (classes,).
    Tags and numbers are in `values`, with a row for each label. `classes` then only groups like
    labels, so that splits and folds can spread them evenly.

    Example:
        >>> labels = Labels(nodes=torch.tensor([0, 2]), classes=torch.tensor([1, 0]))
        >>> labels.one_hot(3, 2).tolist()
        [[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]]
    """

    nodes: Tensor
    classes: Tensor
    class_weights: Tensor | None = None
    values: Tensor | None = None

    def __len__(self) -> int:
        return len(self.nodes)

    def cross_entropy(self, logits: Tensor) -> Tensor:
        """The mean loss on these nodes, given the logits of all nodes."""
        self._check_classes()
        return cross_entropy(logits.index_select(0, self.nodes), self.classes, self.class_weights)

    def select(self, rows: Tensor) -> "Labels":
        """Some of these labels, by position or by mask."""
        values = None if self.values is None else self.values[rows]
        return Labels(self.nodes[rows], self.classes[rows], self.class_weights, values)

    def joined(self, others: "Labels") -> "Labels":
        names = [name for name in ("nodes", "classes", "values") if vars(self)[name] is not None]
        return replace(self, **{n: torch.cat([vars(self)[n], vars(others)[n]]) for n in names})

    def extended(self, nodes: Tensor, classes: Tensor) -> "Labels":
        self._check_classes()
        return self.joined(Labels(nodes, classes))

    def one_hot(self, num_nodes: int, num_classes: int) -> Tensor:
        """A row for each node of the graph: one-hot for these nodes, and zero for the others."""
        self._check_classes()
        rows = torch.zeros(num_nodes, num_classes, device=self.nodes.device)
        rows[self.nodes, self.classes] = 1
        return rows

    def overwrite(self, probabilities: Tensor) -> Tensor:
        """Every node's class probabilities, with the truth in place of these nodes'."""
        self._check_classes()
        known = one_hot(self.classes, probabilities.shape[1]).to(probabilities.dtype)
        return probabilities.index_copy(0, self.nodes, known)

    def to(self, device: torch.device) -> "Labels":
        return Labels(**{n: t.to(device) for n, t in vars(self).items() if t is not None})

    def _check_classes(self) -> None:
        if self.values is not None:
            raise GraphRegError(
                "These labels are tags or numbers, and this code takes them for classes; in a "
                "method, use self.supervised_loss(logits, batch.train)."
            )


@dataclass(frozen=True, eq=False)
class Batch:
    """A graph, its features and its training labels.

    If it is only a part, `nodes` says which nodes of the whole graph it holds.

    Example:
        >>> batch = next(iter(data.train_dataloader()))
        >>> batch.features.shape, len(batch.train)
        ((1797, 64), 50)
    """

    features: Features
    graph: Graph
    train: Labels
    nodes: Tensor | None = field(default=None, kw_only=True)

    def without(self, *hidden: Labels) -> Self:
        """A whole graph's batch, less the nodes of these labels and their edges."""
        is_kept = torch.ones(self.graph.num_nodes, dtype=torch.bool)
        is_kept[torch.cat([labels.nodes for labels in hidden])] = False
        nodes = is_kept.nonzero().squeeze(1)
        renumbered: dict[str, Any] = {
            name: replace(labels, nodes=torch.searchsorted(nodes, labels.nodes))
            for name, labels in vars(self).items()
            if isinstance(labels, Labels)
        }
        features, graph = self.features.select_rows(nodes), self.graph.subgraph(nodes)
        return replace(self, features=features, graph=graph, nodes=nodes, **renumbered)

    def to(self, device: torch.device) -> Self:
        if self.graph.device == device:
            return self
        movable = {name: value for name, value in vars(self).items() if hasattr(value, "to")}
        return replace(self, **{name: value.to(device) for name, value in movable.items()})


@dataclass(frozen=True, eq=False)
class EvaluationBatch(Batch):
    """The whole graph, with the validation or the test labels.

    With a `chunk_size` it stays on the host, and is evaluated so many nodes at a time.
    """

    held_out: Labels
    chunk_size: int | None = None
    seen: Labels | None = None
    """The training and validation labels, for a model that has trained on both."""

    def to(self, device: torch.device) -> Self:
        if self.chunk_size is None:
            return super().to(device)
        return replace(self, train=self.train.to(device), held_out=self.held_out.to(device))
