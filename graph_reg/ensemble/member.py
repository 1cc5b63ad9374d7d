"""What Auto asks of a model."""

from abc import ABC, abstractmethod
from typing import Any

from torch import Tensor

from graph_reg.ensemble.task import Task
from graph_reg.graph import Labels

State = dict[str, Any]
"""A fitted model as tensors and plain values, which a checkpoint holds without pickling."""


class Member(ABC):
    """A model to fit to some labels. It keeps no state itself, and its randomness is torch's.

    Example:
        >>> class NearestMean(Member):
        ...     def fit(self, task, labels):
        ...         known = labels.one_hot(task.graph.num_nodes, task.num_classes)
        ...         return {"means": task.features.to_dense().T @ known / (known.sum(0) + 1)}
        ...     def logits(self, task, labels, state, nodes):
        ...         return task.features.select_rows(nodes) @ state["means"]
        >>> predictor = train(Auto(members=["propagation", NearestMean]), data)
    """

    reads_labels = False
    """Whether `logits` takes the labels as inputs."""
    tasks: tuple[str, ...] = ("classes",)
    """Of classes, tags, number and ranking. `task.target` says how to read and predict each."""

    @property
    def title(self) -> str:
        """What reports call it."""
        return type(self).__name__

    def fit(self, task: Task, labels: Labels) -> State:
        """Learn from these labels. If labels are inputs, no node may be trained on its own."""
        return {}

    @abstractmethod
    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        """The logits of `nodes`, of shape (nodes, classes). The task may be a later export."""

    def fit_each(self, task: Task, label_sets: list[Labels]) -> list[State]:
        """`fit` for each set, for a member that can share the work. The last set is the whole."""
        return [self.fit(task, labels) for labels in label_sets]

    def applies_to(self, task: Task) -> bool:
        return True

    def remark(self, task: Task, fits: int) -> str | None:
        """Anything unusual about how it makes so many fits."""
        return None

    def peak_bytes(self, task: Task) -> float:
        """Roughly the memory that it needs. Auto leaves it out if less is free."""
        return 0.0
