"""A regularizer of one's own: entropy minimisation (Grandvalet and Bengio 2004)."""

from typing import Any

from torch import Tensor

from graph_reg import Batch, NodeClassifier


class MinEntropy(NodeClassifier):
    """Rewards confident predictions on every node, labelled or not."""

    def __init__(self, weight: float = 0.2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.weight = weight

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        logits = self(batch.features, batch.graph)
        entropy = -(logits.softmax(dim=1) * logits.log_softmax(dim=1)).sum(dim=1).mean()
        return {
            "cross_entropy": batch.train.cross_entropy(logits),
            "entropy": self.weight * entropy,
        }
