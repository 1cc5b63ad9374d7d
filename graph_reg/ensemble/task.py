"""What members learn from, apart from the labels."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from graph_reg.data import NodeData
from graph_reg.graph import HOST, Features, Graph
from graph_reg.graph.features import as_array
from graph_reg.targets import Classes, Target, stored_target

T = TypeVar("T")
COMPONENTS = 256
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Task:
    """A graph and its scaled features, on the host. It holds no label.

    Args:
        num_own_features: The first so many features are not derived from the edges.
        has_fair_shares: Whether the labels' class shares may be taken for the graph's.
        epochs: How long networks train.
        device: Where they train.
        target_state: That of the `target`, if it is not classes.

    Example:
        >>> Task.of(data).rows(torch.arange(5)).shape  # (nodes, features)
        (5, 64)
    """

    features: Features
    graph: Graph
    num_classes: int
    num_own_features: int
    has_fair_shares: bool = True
    epochs: int = 100
    device: torch.device = HOST
    target_state: dict[str, Any] | None = None
    _derived: dict[tuple, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, data: NodeData, *schedule: Any) -> "Task":
        """A loaded data module's task, with any `epochs` and `device`."""
        sizes = data.num_classes, data.num_own_features
        task = cls(data.features, data.graph, *sizes, not data.has_suggested_labels, *schedule)
        return task if data.values is None else replace(task, target_state=data.target.state())

    @cached_property
    def target(self) -> Target:
        if self.target_state is None:
            return Classes(list(map(str, range(self.num_classes))))
        return stored_target(self.target_state)

    @property
    def settings(self) -> dict[str, Any]:
        """What a task on a later export takes over from this one."""
        names = ("num_classes", "num_own_features", "has_fair_shares", "epochs", "target_state")
        return {name: getattr(self, name) for name in names}

    def derived(self, compute: Callable[..., T], *arguments: Any) -> T:
        """`compute(task, *arguments)`, computed once for all folds."""
        if (compute, *arguments) not in self._derived:
            self._derived[compute, *arguments] = compute(self, *arguments)
        return self._derived[compute, *arguments]

    def forget(self) -> None:
        """Free what `derived` holds."""
        self._derived.clear()

    def rows(self, nodes: Tensor) -> np.ndarray | scipy.sparse.csr_array:
        """Some nodes' features, as scikit-learn takes them."""
        return as_array(self.features.select_rows(nodes))

    @cached_property
    def _sample(self) -> np.ndarray | scipy.sparse.csr_array:
        size = self.graph.num_nodes
        return self.rows(torch.arange(0, size, size // _SAMPLE_ROWS + 1))

    @cached_property
    def row_length(self) -> float:
        """The root mean square of the rows' lengths."""
        return float((self._sample**2).sum() / self._sample.shape[0]) ** 0.5 or 1.0

    def directions(self, count: int) -> Tensor:
        """The features' first principal directions, as the columns of a matrix."""
        from sklearn.utils.extmath import randomized_svd  # Slow to import, as is all of it.

        return torch.from_numpy(randomized_svd(self._sample, count, n_iter=2, random_state=0)[2].T)

    @cached_property
    def components(self) -> Tensor:
        """Many of those, in the precision in which they are stored."""
        return self.directions(COMPONENTS).half()

    @cached_property
    def filled_columns(self) -> Tensor:
        """Those that most nodes have a value in, as with numbers among words."""
        counts = (self._sample != 0).sum(axis=0)
        return torch.from_numpy(np.flatnonzero(counts > 0.9 * self._sample.shape[0]))
