"""MixHop: Higher-Order Graph Convolutional Architectures (Abu-El-Haija et al., ICML 2019)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from graph_reg.backbones.base import Backbone, dropout_or
from graph_reg.backbones.embeddings import no_embeddings
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.graph import DenseFeatures, Features, Graph
from graph_reg.graph.propagation import power


class MixHop(Backbone):
    """Each layer sets Â^p·H·W_p side by side for several p. A learned mean joins the last ones.

    Args:
        hidden_channels: The width for each power.
        powers: The values of p.
        input_dropout: The rate of dropout on the features, if it differs from `dropout`.

    Example:
        >>> MixHop(64, 10)(data.features, data.graph).shape  # (nodes, classes)
        torch.Size([1797, 10])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        hidden_channels: int = 20,
        num_layers: int = 2,
        dropout: float = 0.5,
        powers: Sequence[int] = (0, 1, 2),
        input_dropout: float | None = None,
    ) -> None:
        super().__init__()
        if not powers or not all(isinstance(hops, int) for hops in powers):
            raise GraphRegError(f"powers is {powers!r}; list some whole numbers")
        self.powers = [check_range("powers", hops, 0, 100) for hops in powers]
        hidden = [len(powers) * hidden_channels] * (num_layers - 1)
        shapes = zip([in_channels, *hidden], [*hidden, len(powers) * out_channels], strict=True)
        self.weights = nn.ParameterList(nn.init.xavier_uniform_(torch.empty(s)) for s in shapes)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width, affine=False) for width in hidden)
        self.shifts = nn.ParameterList(torch.zeros(width) for width in hidden)
        self.mixing = nn.Parameter(torch.zeros(len(powers)))
        self.dropout = dropout
        self.input_dropout = dropout_or(dropout, "input_dropout", input_dropout)

    def forward(self, features: Features, graph: Graph) -> Tensor:
        blocks = self._hops(self._last_inputs(features, graph) @ self.weights[-1], graph)
        return (torch.stack(blocks) * self.mixing.softmax(dim=0)[:, None, None]).sum(dim=0)

    def embed(self, features: Features, graph: Graph) -> Tensor:
        if not self.norms:
            raise no_embeddings(self)
        return self._last_inputs(features, graph).to_dense()

    def _last_inputs(self, features: Features, graph: Graph) -> Features:
        features = self.dropped(features, self.input_dropout)
        for weight, norm, shift in zip(self.weights, self.norms, self.shifts, strict=False):
            hidden = norm(torch.cat(self._hops(features @ weight, graph), dim=1)) + shift
            features = self.dropped(DenseFeatures(hidden.relu_()), self.dropout)
        return features

    def _hops(self, projected: Tensor, graph: Graph) -> list[Tensor]:
        blocks = zip(projected.chunk(len(self.powers), dim=1), self.powers, strict=True)
        return [power(graph.gcn_matrix, block, hops) for block, hops in blocks]

    def undecayed_parameters(self) -> list[nn.Parameter]:
        return [*self.shifts, self.mixing]

    @property
    def reach(self) -> int:
        return max(self.powers) * len(self.weights) + 1
