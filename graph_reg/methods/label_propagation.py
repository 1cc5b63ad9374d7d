"""Label propagation: Learning with Local and Global Consistency (Zhou et al., NeurIPS 2003)."""

import math
from typing import Any

from torch import Tensor

from graph_reg.backbones import Backbone
from graph_reg.errors import GraphRegError, check_range
from graph_reg.graph import Batch, EvaluationBatch
from graph_reg.graph.propagation import page_rank
from graph_reg.methods.base import NodeClassifier


class LabelPropagation(NodeClassifier):
    """Spreads the training labels along the edges. It has no weights, so `fit` ends after an epoch.

    A node that no label reaches gets equal probabilities, and so the first class.

    Args:
        alpha: α, the share of a node's scores that comes from its neighbours.
    """

    needs_whole_graph = True
    memory_factor = 0.1

    def __init__(self, alpha: float = 0.9) -> None:
        super().__init__()
        self.alpha = check_range("alpha", alpha, 0, 0.999, ends="(]")
        self.automatic_optimization = False
        for name in self.hparams.keys() - {"alpha"}:
            del self.hparams[name]

    def build_layers(self, num_features: int, num_classes: int) -> None:
        self.backbone = Backbone()

    def configure_optimizers(self) -> Any:
        return []

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        self.trainer.should_stop = True

    def evaluate(
        self, batch: EvaluationBatch, nodes: Tensor | None = None, embed: bool = False
    ) -> Tensor:
        if len(batch.train) == 0:
            raise GraphRegError(
                "Label propagation predicts from the training labels, and this data has none of "
                "them; keep its label column."
            )
        labels = batch.train.one_hot(batch.graph.num_nodes, self.sizes["num_classes"])
        steps = math.ceil(4 / (1 - self.alpha))  # The start then weighs under 2%.
        scores = page_rank(batch.graph.gcn_matrix, labels, steps, 1 - self.alpha)
        shares = scores / scores.sum(dim=1, keepdim=True).clamp_min(1e-37)
        return (shares if nodes is None else shares[nodes]).clamp_min(1e-6).log()

    def edge_gradients(self, batch: Batch) -> tuple[Tensor, None]:
        raise GraphRegError("Label propagation has no gradients; remove EdgeGradients.")
