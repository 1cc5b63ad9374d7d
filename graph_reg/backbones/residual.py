"""A residual network that keeps a node's own features apart from its neighbours'."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from graph_reg.backbones.base import Backbone, dropout_or
from graph_reg.graph import Features, Graph, dropout

# With fewer outputs, one product with mostly zeros is faster on the CPU than a batched one.
_NARROW = 10


class SideBySide(nn.Module):
    """Separate linear layers, whose outputs lie next to each other in one matrix.

    One pass of several small networks is far cheaper than a pass of each.
    """

    def __init__(self, in_channels: int, out_channels: int, copies: int) -> None:
        super().__init__()
        bound = (6 / (in_channels + out_channels)) ** 0.5
        weight = torch.empty(in_channels, copies, out_channels).uniform_(-bound, bound)
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(copies, out_channels))

    def forward(self, rows: Tensor) -> Tensor:
        """From (nodes, copies · in_channels) to (nodes, copies · out_channels)."""
        if self.bias.shape[1] < _NARROW:
            blocks = torch.block_diag(*self.weight.permute(1, 2, 0))
            return linear(rows, blocks, self.bias.flatten())
        stacked = rows.unflatten(1, (len(self.bias), -1)).transpose(0, 1)
        outputs = torch.baddbmm(self.bias[:, None], stacked, self.weight.transpose(0, 1))
        return outputs.transpose(0, 1).flatten(1)

    def shared(self, features: Features) -> Tensor:
        """The same, where all copies have one input."""
        return (features @ self.weight.flatten(1)).add_(self.bias.flatten())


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
        means = graph.by_layer(graph.neighbor_mean_matrix, len(self.own))
        for own, others, mean in zip(self.own, self.others, means, strict=True):
            rows, size = self._dropped(state), mean.pattern.shape[0]
            state = state[:size] + (own(rows[:size]) + others(mean @ rows)).relu_()
        return state

    @property
    def reach(self) -> int:
        return len(self.own) + 1

    def _dropped(self, state: Tensor) -> Tensor:
        return dropout(state, self.dropout if self.training else 0.0)
