"""GAug-M: the form of GAug that modifies the graph once (Zhao et al., AAAI 2021)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from graph_reg.augment.edge_scores import best_non_edges, pair_scores
from graph_reg.backbones import Backbone, Wrapper
from graph_reg.backbones.gcn import GraphConvolution
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.settings import tenths
from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, DenseFeatures, Features, Graph
from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.gaug import GAug, edge_loss
from graph_reg.methods.memo import Memo

MAX_NODES = 100_000


class _VariationalEncoder(nn.Module):
    def __init__(self, num_features: int) -> None:
        super().__init__()
        self.first = GraphConvolution(num_features, 32, bias=False)
        self.second = GraphConvolution(32, 2 * 16, bias=False)

    def forward(self, features: Features, graph: Graph) -> tuple[Tensor, ...]:
        """μ and log σ."""
        hidden = DenseFeatures(elu(self.first(features, graph)))
        return self.second(hidden, graph).chunk(2, dim=1)


def edit_graph(graph: Graph, embeddings: Tensor, removed: float, added: float) -> Graph:
    """Drop the lowest-scoring links and add the highest-scoring others, as shares of all links."""
    count = graph.pairs.shape[1]
    worst = pair_scores(embeddings, graph.pairs).topk(int(removed * count), largest=False).indices
    keep = torch.ones_like(graph.is_edge)
    keep[graph.is_edge] = ~torch.isin(graph.undirected_pairs, worst)
    new = best_non_edges(graph, embeddings, int(added * count))
    edited = graph.select_entries(keep).with_edges(new.flatten(), new.flip(0).flatten())
    return edited.marked(symmetric=graph.symmetric)


def _check_size(graph: Graph, added: float) -> None:
    if added and graph.num_nodes > MAX_NODES:
        raise GraphRegError(
            f"GAugM compares all pairs of nodes, and takes at most {MAX_NODES:,} nodes; set "
            "added to 0, or use GAugO."
        )


def _edited(
    edge_model: nn.Module, features: Features, graph: Graph, removed: float, added: float
) -> Graph:
    _check_size(graph, added)
    return edit_graph(graph, edge_model(features, graph)[0].detach(), removed, added)


class EditedGraph(Wrapper):
    """The backbone on the graph as the edge model edits it, which is done once for each graph."""

    def __init__(
        self, backbone: Backbone, edge_model: nn.Module, removed: float, added: float, memo: Memo
    ) -> None:
        super().__init__(backbone)
        self.edge_model = edge_model
        self.shares = removed, added
        self.memo = memo

    def inputs(self, features: Features, graph: Graph) -> tuple[Features, Graph]:
        if torch.compiler.is_exporting():
            raise GraphRegError("GAugM searches each graph for edges, and cannot be exported.")
        if graph.weights is not None and graph.weights.requires_grad:
            return features, _edited(self.edge_model, features, graph, *self.shares)
        return features, self.memo(_edited, self.edge_model, features, graph, *self.shares)


class GAugM(GAug):
    """Edits the graph with a variational graph auto-encoder, then trains and predicts on that.

    Args:
        removed: The share of the edges to remove.
        added: How many edges to add, as a share of the graph's.

    Example:
        >>> predictor = train(GAugM(edge_epochs=20), data, max_epochs=30)
    """

    search_space = {
        **NodeClassifier.search_space,
        "removed": [0.0, 0.02, 0.1],
        "added": tenths(0.6),
    }

    def __init__(self, removed: float = 0.02, added: float = 0.3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.removed = check_range("removed", removed, 0, 1)
        self.added = check_range("added", added, 0, 10)

    def adapt_to(self, data: NodeDataModule) -> None:
        _check_size(data.graph, self.added)
        super().adapt_to(data)

    def build_layers(self, num_features: int, num_classes: int) -> None:
        super().build_layers(num_features, num_classes)
        self.edge_model = _VariationalEncoder(num_features)

    def edge_model_loss(self, batch: Batch) -> Tensor:
        mean, log_deviation = self.edge_model(batch.features, batch.graph)
        deviation = log_deviation.exp()
        divergence = (mean.square() + deviation.square() - 1 - 2 * log_deviation).sum() / 2
        sample = mean + deviation * torch.randn_like(mean)
        return edge_loss(sample, batch.graph) + divergence / len(mean) ** 2

    def wrapped_backbone(self) -> Backbone:
        if not self.knows_edges:  # A sanity check comes first, and need not pay for an edit.
            return self.backbone
        return EditedGraph(self.backbone, self.edge_model, self.removed, self.added, self.remember)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return {"cross_entropy": batch.train.cross_entropy(self(batch.features, batch.graph))}
