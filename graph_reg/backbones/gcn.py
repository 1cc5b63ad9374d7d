"""The graph convolutional network (Kipf and Welling 2017), on the sparse path."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from graph_reg.backbones.base import Backbone, dropout_or
from graph_reg.graph import DenseFeatures, Features, Graph, Pattern, SparseMatrix

_WORTH_NARROWING = 0.8


class GraphConvolution(nn.Module):
    """Â·X·W + b: what PyG's `GCNConv` computes."""

    def __init__(self, in_channels: int, out_channels: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(in_channels, out_channels)))
        zeros = torch.zeros(out_channels)
        self.bias = nn.Parameter(zeros) if bias else nn.Buffer(zeros, persistent=False)

    def forward(self, features: Features, graph: Graph) -> Tensor:
        return (graph.gcn_matrix @ (features @ self.weight)).add_(self.bias)


class GCN(Backbone):
    """Graph convolutions with ReLU between them and dropout before each.

    Args:
        input_dropout: The rate of dropout on the features, if it differs from `dropout`.
        bias: Whether the layers have biases.

    Example:
        >>> GCN(64, 10)(data.features, data.graph).shape  # (nodes, classes)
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
        bias: bool = True,
    ) -> None:
        super().__init__()
        widths = [in_channels, *[hidden_channels] * (num_layers - 1), out_channels]
        self.layers = nn.ModuleList(GraphConvolution(*pair, bias) for pair in pairwise(widths))
        self.dropout = dropout
        self.input_dropout = dropout_or(dropout, "input_dropout", input_dropout)

    def forward(self, features: Features, graph: Graph) -> Tensor:
        return self._run(features, graph, len(self.layers))

    def embed(self, features: Features, graph: Graph) -> Tensor:
        return self._run(features, graph, self._hidden_depth)

    @property
    def reach(self) -> int:
        return len(self.layers) + 1

    def narrowed(
        self, features: Features, graph: Graph, nodes: Tensor
    ) -> tuple[Features, Graph, Tensor]:
        """The nodes' receptive field, if that is much less than the graph."""
        *_, receivers, senders = _widening(graph, nodes.unique(), len(self.layers))
        if type(self) is not GCN or len(senders) > _WORTH_NARROWING * graph.num_nodes:
            return features, graph, nodes
        entries = graph.gcn_matrix.select_rows(receivers)
        ends = receivers[entries.pattern.rows], entries.pattern.columns
        rows, columns = (torch.searchsorted(senders, end, out_int32=True) for end in ends)
        field = Graph(Pattern(rows, columns, (len(senders), len(senders))))
        field.gcn_matrix = SparseMatrix(field.pattern, entries.values)  # By the true degrees.
        return features.select_rows(senders), field, torch.searchsorted(senders, nodes)

    def in_chunks(
        self, features: Features, graph: Graph, nodes: Tensor, size: int, embed: bool = False
    ) -> Tensor:
        """Layer by layer, so that nothing is computed twice, however the neighbourhoods overlap."""
        if type(self).forward is not GCN.forward:
            return super().in_chunks(features, graph, nodes, size, embed)
        layers: list[Any] = list(self.layers)[: self._hidden_depth if embed else None]
        needed = _widening(graph, nodes, len(layers))[::-1]
        for layer, (inputs, outputs) in zip(layers, pairwise(needed), strict=True):
            # Rows that are never written take no memory.
            projected = torch.empty(graph.num_nodes, len(layer.bias))
            for chunk in inputs.split(size):
                rows = features.select_rows(chunk).to(layer.weight.device)
                projected[chunk] = (rows @ layer.weight).cpu()
            hidden = torch.empty_like(projected)
            for chunk in outputs.split(size):
                rows_out = graph.gcn_matrix.select_rows(chunk) @ projected + layer.bias.cpu()
                hidden[chunk] = rows_out if layer is layers[-1] else rows_out.relu_()
            features = DenseFeatures(hidden)
        return hidden[nodes]

    @property
    def _hidden_depth(self) -> int:
        return max(1, len(self.layers) - 1)

    def _run(self, features: Features, graph: Graph, depth: int) -> Tensor:
        first, *rest = list(self.layers)[:depth]
        hidden = first(self.dropped(features, self.input_dropout), graph)
        for layer in rest:
            hidden = layer(self.dropped(DenseFeatures(hidden.relu_()), self.dropout), graph)
        return hidden


def _widening(graph: Graph, nodes: Tensor, hops: int) -> list[Tensor]:
    """The nodes, then all that are within one hop of them, within two, and so on."""
    reached = [nodes]
    for _ in range(hops):
        reached.append(graph.with_senders(reached[-1]))
    return reached
