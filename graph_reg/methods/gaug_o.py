"""GAug-O: the form of GAug that predicts on the original graph (Zhao et al., AAAI 2021)."""

from typing import Any

import torch
from torch import Tensor, nn

from graph_reg.augment.edge_scores import likely_non_edges, pair_scores
from graph_reg.core.errors import check_range
from graph_reg.core.settings import tenths
from graph_reg.graph import Batch, Features, Graph
from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.gaug import GAug, edge_loss
from graph_reg.methods.warm_up import WarmUpMethod


class _Encoder(nn.Module):
    def __init__(self, num_features: int) -> None:
        super().__init__()
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(num_features, 128)))
        self.second = nn.Parameter(nn.init.xavier_uniform_(torch.empty(128, 32)))

    def forward(self, features: Features, graph: Graph) -> Tensor:
        # Nothing lies between the two layers, so their weights can meet first.
        projected = features @ (self.first @ self.second)
        return (graph.gcn_matrix @ (graph.gcn_matrix @ projected)).relu()


def drawn_weights(chances: Tensor, temperature: float) -> Tensor:
    """Ones for edges that were drawn with these chances, with the gradient of the relaxed draw."""
    noise = 1 - chances.detach() * torch.rand_like(chances)  # Such as would have drawn them.
    relaxed = ((chances.logit(1e-6) + noise.logit(1e-6)) / temperature).sigmoid()
    return 1 + (relaxed - relaxed.detach())


class GAugO(GAug, WarmUpMethod):
    """Trains on graphs drawn from an edge model, which the labels train as well.

    Args:
        alpha: α, the edge model's share in an edge's probability. The rest is the true graph's.
        beta: β, the weight of the edge model's own loss.
        temperature: τ of the relaxed draw.
        max_added: The most edges that a draw adds, as a multiple of the graph's.

    Example:
        >>> predictor = train(GAugO(edge_epochs=20), data, max_epochs=30)
    """

    search_space = {
        **NodeClassifier.search_space,
        "alpha": tenths(1.0),
        "beta": [0.5, 1.0, 3.0],
    }

    def __init__(
        self,
        alpha: float = 0.5,
        beta: float = 1.0,
        temperature: float = 1.0,
        max_added: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.alpha = check_range("alpha", alpha, 0, 1)
        self.beta = check_range("beta", beta, 0)
        self.temperature = check_range("temperature", temperature, 0, ends="()")
        self.max_added = check_range("max_added", max_added, 0, 100)
        self.memory_factor *= 1 + max_added

    def build_layers(self, num_features: int, num_classes: int) -> None:
        super().build_layers(num_features, num_classes)
        self.edge_model = _Encoder(num_features)

    def edge_model_loss(self, batch: Batch) -> Tensor:
        return edge_loss(self.edge_model(batch.features, batch.graph), batch.graph)

    def draw_graph(self, graph: Graph, embeddings: Tensor) -> Graph:
        """Each pair is an edge with probability α · score / the highest score + (1 − α) · A."""
        scale = self.alpha / embeddings.square().sum(dim=1).max().clamp_min(1e-12)
        expected = (scale * embeddings.sum(dim=0).square().sum() / 2).detach().nan_to_num()
        draws = int(torch.poisson(expected).clamp(max=self.max_added * graph.pairs.shape[1]))
        new = likely_non_edges(graph, embeddings.detach(), draws)
        added = drawn_weights(scale * pair_scores(embeddings, new), self.temperature)

        chances = scale * pair_scores(embeddings, graph.pairs) + 1 - self.alpha
        kept = (torch.rand_like(chances) < chances)[graph.undirected_pairs]
        own = drawn_weights(chances, self.temperature)[graph.undirected_pairs]
        own = own * graph.adjacency.values[graph.is_edge]
        sources, targets = torch.cat([graph.edge_index[:, kept], new, new.flip(0)], dim=1)
        weights = torch.cat([own[kept], added, added])
        return graph.rewired(sources, targets, weights).marked(symmetric=graph.symmetric)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if self.epochs_since_warmup < 0:
            return {"cross_entropy": batch.train.cross_entropy(self(batch.features, batch.graph))}
        embeddings = self.edge_model(batch.features, batch.graph)
        logits = self(batch.features, self.draw_graph(batch.graph, embeddings))
        return {
            "cross_entropy": batch.train.cross_entropy(logits),
            "edges": self.beta * edge_loss(embeddings, batch.graph),
        }
