"""The baseline."""

from torch import Tensor

from graph_reg.graph import Batch
from graph_reg.methods.base import NodeClassifier


class Supervised(NodeClassifier):
    """The backbone alone, trained with cross-entropy on the labelled nodes.

    Example:
        >>> predictor = train(Supervised(backbone="APPNP"), data, max_epochs=30)
    """

    yields_losses = True

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return {"cross_entropy": batch.train.cross_entropy(self(batch.features, batch.graph))}
