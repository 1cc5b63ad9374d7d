"""The baseline."""

from torch import Tensor

from graph_reg.graph import Batch
from graph_reg.methods.base import NodeClassifier


class Supervised(NodeClassifier):
    """The backbone alone, trained on the labels with cross-entropy or, for a number, squared error.

    Example:
        >>> predictor = train(Supervised(backbone="APPNP"), data, max_epochs=30)
    """

    yields_losses = True
    supported_tasks: tuple[str, ...] = ("classes", "tags", "number")

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return self.supervised_loss(self(batch.features, batch.graph), batch.train)
