"""DropEdge: Towards Deep Graph Convolutional Networks (Rong et al., ICLR 2020)."""

from typing import Any

from torch import Tensor

from graph_reg.augment import drop_edges
from graph_reg.core.errors import check_range
from graph_reg.core.settings import tenths
from graph_reg.graph import Batch
from graph_reg.methods.base import NodeClassifier


class DropEdge(NodeClassifier):
    """Trains each step on a graph that has lost some of its edges.

    Args:
        drop_rate: The probability that each direction of an edge is dropped.

    Example:
        >>> predictor = train(DropEdge(drop_rate=0.3), data, max_epochs=30)
    """

    needs_edges = True
    supported_tasks = ("classes", "tags")
    search_space = {**NodeClassifier.search_space, "drop_rate": tenths(0.9)}

    def __init__(self, drop_rate: float = 0.3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.drop_rate = check_range("drop_rate", drop_rate, 0, 1, ends="[)")

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        logits = self(batch.features, drop_edges(batch.graph, self.drop_rate))
        return self.supervised_loss(logits, batch.train)
