"""Label propagation: Learning with Local and Global Consistency (Zhou et al., NeurIPS 2003)."""

import math
from typing import Any

from torch import Tensor, nn

from graph_reg.backbones import Backbone
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, Features, Graph, Labels
from graph_reg.graph.propagation import propagate_labels
from graph_reg.harness.method import Method


class SpreadLabels(Backbone):
    """The log of each node's class shares after the labels have spread. It reads no feature."""

    def __init__(self, labels: Labels, num_nodes: int, num_classes: int, alpha: float) -> None:
        super().__init__()
        self.rows = nn.Buffer(labels.one_hot(num_nodes, num_classes))
        self.alpha = alpha

    def forward(self, features: Features, graph: Graph) -> Tensor:
        if graph.num_nodes != self.rows.shape[0]:
            raise GraphRegError(
                f"Label propagation holds the labels of a graph of {len(self.rows)} nodes, and "
                f"this one has {graph.num_nodes}; fit it to this graph."
            )
        steps = math.ceil(4 / (1 - self.alpha))  # The start then weighs under 2%.
        return propagate_labels(graph, self.rows, steps, 1 - self.alpha).clamp_min(1e-6).log()


class LabelPropagation(Method):
    """Spreads the training labels along the edges. It has no weights, so `fit` ends after an epoch.

    A node that no label reaches gets equal probabilities, and so the first class.

    Args:
        alpha: α, the share of a node's scores that comes from its neighbours.

    Example:
        >>> predictor = train(LabelPropagation(alpha=0.9), data, max_epochs=30)
    """

    needs_whole_graph = True

    def __init__(self, alpha: float = 0.9) -> None:
        super().__init__()
        self.alpha = check_range("alpha", alpha, 0, 0.999, ends="(]")
        self.automatic_optimization = False
        self._known: dict[str, Any] = {}

    def adapt_to(self, data: NodeDataModule) -> None:
        super().adapt_to(data)
        if self.trainer.state.fn == "fit":
            self._known = _labels_of(data.train_labels, data.graph)

    def network(self, batch: Batch | None = None) -> Backbone:
        """A batch brings its own labels, which follow their nodes through a later export."""
        known = self._known if batch is None else _labels_of(batch.train, batch.graph)
        if len(known.get("nodes", ())) == 0:
            raise GraphRegError(
                "Label propagation predicts from the training labels, and this data has none of "
                "them; keep its label column."
            )
        labels = Labels(known["nodes"], known["classes"]).to(self.device)
        return SpreadLabels(labels, known["num_nodes"], self.sizes["num_classes"], self.alpha)

    def configure_optimizers(self) -> Any:
        return []

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        self.trainer.should_stop = True

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["labels"] = self._known

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._known = checkpoint.get("labels", {})
        super().on_load_checkpoint(checkpoint)


def _labels_of(labels: Labels, graph: Graph) -> dict[str, Any]:
    return {"nodes": labels.nodes, "classes": labels.classes, "num_nodes": graph.num_nodes}
