"""GCN-LPA: Unifying Graph Convolutional Networks and Label Propagation (Wang and Leskovec 2020)."""

from typing import Any

import torch
from torch import Tensor, nn

from graph_reg.backbones import Backbone, Wrapper
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, Features, Graph, SparseMatrix
from graph_reg.graph.propagation import power
from graph_reg.methods.base import NodeClassifier


def transition_matrix(graph: Graph, scores: Tensor) -> SparseMatrix:
    """P: in each row of A + I, the softmax of its entries' scores, times their weights."""
    odds = SparseMatrix(graph.pattern, graph.adjacency.values * scores.clamp(-30, 30).exp())
    return odds.scale_rows(odds.row_sums().reciprocal())


class LearnedWeights(Wrapper):
    """The backbone on the training graph, with a learned score for each of its `edges`."""

    def __init__(self, backbone: Backbone, edges: Tensor, scores: nn.Parameter) -> None:
        super().__init__(backbone)
        self.edges = nn.Buffer(edges)
        self.scores = scores

    def inputs(self, features: Features, graph: Graph) -> tuple[Features, Graph]:
        if torch.compiler.is_exporting():
            raise GraphRegError("GCNLPA serves only its training graph, and cannot be exported.")
        if not _entries(graph).equal(self.edges):
            raise GraphRegError(
                "GCNLPA learned a weight for each edge of its training graph, so it cannot predict "
                "where the edges or node order differ, as they do in the trials of explain; use "
                "the original files, or train again. To explain, train another method."
            )
        # P's rows sum to 1, so the backbone's own normalisation leaves it as it is.
        return features, graph.with_weights(transition_matrix(graph, self.scores).values)


class GCNLPA(NodeClassifier):
    """Learns a weight for each edge, such that label propagation over them fits the labels.

    Args:
        steps: K, the number of hops that labels travel.
        propagation_weight: λ, the weight of their loss.

    Example:
        >>> predictor = train(GCNLPA(steps=3), data, max_epochs=30)
    """

    needs_whole_graph = True
    needs_edges = True
    transductive = True
    memory_factor = 2.5
    trains_through_forward = False
    search_space = {
        **NodeClassifier.search_space,
        "steps": [1, 2, 5],
        "propagation_weight": [1.0, 10.0],
    }

    def __init__(self, steps: int = 5, propagation_weight: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.steps = check_range("steps", steps, 1, 1000)
        self.propagation_weight = check_range("propagation_weight", propagation_weight, 0)

    def adapt_to(self, data: NodeDataModule) -> None:
        super().adapt_to(data)
        if not hasattr(self, "edges"):
            self._own(_entries(data.graph))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = checkpoint.get("state_dict", {}).get("edges")
        if saved is not None and not (hasattr(self, "edges") and saved.equal(self.edges.cpu())):
            self._own(saved)
        super().on_load_checkpoint(checkpoint)

    def _own(self, entries: Tensor) -> None:
        self.edges = nn.Buffer(entries.clone())
        self.edge_scores = nn.Parameter(torch.zeros(entries.shape[1], device=entries.device))

    def wrapped_backbone(self) -> LearnedWeights:
        return LearnedWeights(self.backbone, self.edges, self.edge_scores)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        train = batch.train
        inputs = self.backbone_inputs(batch.features, batch.graph)
        features, graph = self.wrapped_backbone().inputs(*inputs)
        labels = train.one_hot(graph.num_nodes, self.sizes["num_classes"])
        spread = power(graph.adjacency, labels, self.steps)
        return {
            "cross_entropy": train.cross_entropy(self.backbone(features, graph)),
            "propagation": self.propagation_weight * train.cross_entropy(spread),
        }


def _entries(graph: Graph) -> Tensor:
    return torch.stack([graph.pattern.rows, graph.pattern.columns])
