"""APPNP: Predict then Propagate (Gasteiger, Bojchevski and Günnemann, ICLR 2019)."""

import torch
from torch import Tensor, nn

from graph_reg.backbones.base import Backbone, dropout_or
from graph_reg.backbones.gcn import GCN
from graph_reg.core.errors import check_range
from graph_reg.graph import Features, Graph, SparseMatrix, dropout
from graph_reg.graph.propagation import page_rank


class APPNP(Backbone):
    """A perceptron whose logits spread by personalized PageRank. Only its first layer is decayed.

    Args:
        steps: K, the number of hops.
        restart: α, the share of a node's own logits in each step.
        edge_dropout: The rate at which each step drops edges, if it differs from `dropout`.
        input_dropout: The same for the features.

    Example:
        >>> APPNP(64, 10)(data.features, data.graph).shape  # (nodes, classes)
        torch.Size([1797, 10])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        hidden_channels: int = 64,
        num_layers: int = 2,
        dropout: float = 0.5,
        steps: int = 10,
        restart: float = 0.1,
        edge_dropout: float | None = None,
        input_dropout: float | None = None,
    ) -> None:
        super().__init__()
        sizes = (in_channels, out_channels, hidden_channels, num_layers)
        self.perceptron = GCN(*sizes, dropout, input_dropout, bias=False)
        self.steps = check_range("steps", steps, 1, 1000)
        self.restart = check_range("restart", restart, 0, 1)
        self.edge_dropout = dropout_or(dropout, "edge_dropout", edge_dropout)

    def forward(self, features: Features, graph: Graph) -> Tensor:
        matrix, own = graph.gcn_matrix, self.perceptron(features, graph.without_edges)
        if not self.training or self.edge_dropout == 0:
            return page_rank(matrix, own, self.steps, self.restart)
        logits = own
        for _ in range(self.steps):
            thinned = SparseMatrix(matrix.pattern, dropout(matrix.values, self.edge_dropout))
            logits = (thinned @ logits).lerp(own, self.restart)
        return logits

    def embed(self, features: Features, graph: Graph) -> Tensor:
        """The perceptron's last hidden layer, spread as its logits are."""
        own = self.perceptron.embed(features, graph.without_edges)
        return page_rank(graph.gcn_matrix, own, self.steps, self.restart)

    def undecayed_parameters(self) -> list[nn.Parameter]:
        return list(self.perceptron.parameters())[1:]

    @property
    def reach(self) -> int:
        return self.steps + 1

    def in_chunks(
        self, features: Features, graph: Graph, nodes: Tensor, size: int, embed: bool = False
    ) -> Tensor:
        """Ten hops span most graphs, so only the perceptron runs in chunks."""
        everyone = torch.arange(graph.num_nodes)
        own = self.perceptron.in_chunks(features, graph.without_edges, everyone, size, embed)
        return page_rank(graph.gcn_matrix, own, self.steps, self.restart)[nodes]
