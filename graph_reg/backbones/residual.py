"""A residual network that keeps a node's own features apart from its neighbours'."""

import torch
from torch import Tensor, nn

from graph_reg.backbones.base import Backbone, dropout_or
from graph_reg.backbones.side_by_side import SideBySide
from graph_reg.graph import Features, Graph, dropout


class Residual(Backbone):
    """Each layer adds to a node's state what it makes of that state and of its neighbours' mean.

    It can thus ignore the neighbours, or use that they differ from the node (Platonov et al. 2023).
    The first state comes from the node's features and its degree.

    Args:
        input_dropout: The rate of dropout on the features, if it differs from `dropout`.
        copies: So many separate networks run in one pass, with their outputs side by side.

    Example:
        >>> Residual(64, 10)(data.features, data.graph).shape  # (nodes, classes)
        torch.Size([1797, 10])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        hidden_channels: int = 32,
        num_layers: int = 2,
        dropout: float = 0.5,
        input_dropout: float | None = None,
        copies: int = 1,
    ) -> None:
        super().__init__()
        width = hidden_channels
        self.of_features = SideBySide(in_channels, width, copies)
        self.of_degree = nn.Parameter(torch.zeros(copies, width))
        self.own = nn.ModuleList(SideBySide(width, width, copies) for _ in range(num_layers))
        self.others = nn.ModuleList(SideBySide(width, width, copies) for _ in range(num_layers))
        self.head = SideBySide(width, out_channels, copies)
        self.dropout = dropout
        self.input_dropout = dropout_or(dropout, "input_dropout", input_dropout)

    def forward(self, features: Features, graph: Graph, extra: Tensor | float = 0.0) -> Tensor:
        """`extra` is added to the first state."""
        return self.head(self._dropped(self.embed(features, graph, extra)))

    def embed(self, features: Features, graph: Graph, extra: Tensor | float = 0.0) -> Tensor:
        state = self.of_features.shared(self.dropped(features, self.input_dropout)) + extra
        state = state.addr(graph.degrees.log(), self.of_degree.flatten())
        for own, others in zip(self.own, self.others, strict=True):
            rows = self._dropped(state)
            state = state + (own(rows) + others(graph.neighbor_mean_matrix @ rows)).relu_()
        return state

    @property
    def reach(self) -> int:
        return len(self.own) + 1

    def _dropped(self, state: Tensor) -> Tensor:
        return dropout(state, self.dropout if self.training else 0.0)
