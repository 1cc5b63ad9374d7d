"""Label propagation: Learning with Local and Global Consistency (Zhou et al., NeurIPS 2003)."""

import math
from dataclasses import dataclass

from torch import Tensor

from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.data import NodeDataModule
from graph_reg.data.class_settings import ClassShares, check_class_shares
from graph_reg.graph import Features, Graph, Labels
from graph_reg.graph.propagation import propagate_labels
from graph_reg.methods.label_reader import LabelReader


@dataclass(frozen=True)
class SpreadLabels:
    """The log of each node's class shares after the labels have spread. It reads no feature."""

    alpha: float
    num_classes: int

    def logits(
        self, features: Features, graph: Graph, labels: Labels, nodes: Tensor | None = None
    ) -> Tensor:
        steps = math.ceil(4 / (1 - self.alpha))  # The start then weighs under 2%.
        known = labels.one_hot(graph.num_nodes, self.num_classes)
        shares = propagate_labels(graph, known, steps, 1 - self.alpha)
        return (shares if nodes is None else shares[nodes]).clamp_min(1e-6).log()

    def check_labels(self, labels: Labels, graph: Graph) -> None:
        if len(labels) == 0:
            raise GraphRegError(
                "Label propagation predicts from the training labels, and this data lacks those "
                "nodes or numbers them in another way; keep the nodes of training, or fit it to "
                "this graph."
            )


class LabelPropagation(LabelReader):
    """Spreads the training labels along the edges. It has no weights, so `fit` ends after an epoch.

    A node that no label reaches gets equal probabilities, and so the first class.

    Args:
        alpha: α, the share of a node's scores that comes from its neighbours.
        class_shares: The classes' shares of the unlabelled nodes, if the labels have other ones:
            `estimate`, or some of them, as in `{fraud: 0.05}`. Predictions are corrected for them.

    Example:
        >>> predictor = train(LabelPropagation(alpha=0.9), data, max_epochs=30)
    """

    search_space = {"alpha": [0.5, 0.8, 0.9, 0.95, 0.99]}

    def __init__(self, alpha: float = 0.9, class_shares: ClassShares = None) -> None:
        super().__init__()
        self.alpha = check_range("alpha", alpha, 0, 0.999, ends="(]")
        self.assumed_shares = check_class_shares(class_shares)

    def learn(self, data: NodeDataModule) -> Labels:
        return data.train_labels

    @property
    def model(self) -> SpreadLabels:
        return SpreadLabels(self.alpha, self.sizes["num_classes"])
