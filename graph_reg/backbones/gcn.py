"""The graph convolutional network (Kipf and Welling 2017), on the sparse path."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from graph_reg.backbones.base import Backbone, dropout_or
from graph_reg.backbones.embeddings import no_embeddings
from graph_reg.core.errors import check_choice
from graph_reg.graph import DenseFeatures, Features, Graph, SparseMatrix
from graph_reg.graph.field import ReceptiveField

_NORMS = {"layer": nn.LayerNorm, "batch": nn.BatchNorm1d}


class GraphConvolution(nn.Module):
    """Â·X·W + b: what PyG's `GCNConv` computes. With `residual`, plus X·W′."""

    def __init__(
        self, in_channels: int, out_channels: int, bias: bool = True, residual: bool = False
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(in_channels, out_channels)))
        zeros = torch.zeros(out_channels)
        self.bias = nn.Parameter(zeros) if bias else nn.Buffer(zeros, persistent=False)
        self.own_weight = None
        if residual:
            self.own_weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty_like(self.weight)))

    def forward(
        self, features: Features, graph: Graph, matrix: SparseMatrix | None = None
    ) -> Tensor:
        """A `matrix` with the first rows of Â gives only those."""
        matrix = graph.gcn_matrix if matrix is None else matrix
        outputs = (matrix @ (features @ self.weight)).add_(self.bias)
        if self.own_weight is None:
            return outputs
        return outputs + (features @ self.own_weight)[: outputs.shape[0]]


class GCN(Backbone):
    """Graph convolutions with ReLU between them and dropout before each.

    Args:
        input_dropout: The rate of dropout on the features, if it differs from `dropout`.
        bias: Whether the layers have biases.
        norm: `layer` or `batch` normalises each hidden layer before its ReLU.
        residual: Whether each convolution adds a linear map of its own input.
        head: Whether a linear layer gives the logits, so that all convolutions are hidden layers.
            With `norm` and `residual`, this is the GCN of Luo et al. (2024).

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
        norm: str | None = None,
        residual: bool = False,
        head: bool = False,
    ) -> None:
        super().__init__()
        self.hidden_depth = num_layers if head else num_layers - 1
        widths = [in_channels, *[hidden_channels] * self.hidden_depth, out_channels]
        sizes = list(pairwise(widths))[:num_layers]
        self.layers = nn.ModuleList(GraphConvolution(*pair, bias, residual) for pair in sizes)
        norms = [_NORMS[check_choice("norm", norm, _NORMS)]] * self.hidden_depth if norm else []
        self.norms = nn.ModuleList(kind(hidden_channels) for kind in norms)
        self.head = nn.Linear(hidden_channels, out_channels, bias) if head else None
        self.is_plain = not (norm or residual or head)
        self.dropout = dropout
        self.input_dropout = dropout_or(dropout, "input_dropout", input_dropout)

    def forward(self, features: Features, graph: Graph) -> Tensor:
        outputs = self._run(features, graph, len(self.layers))
        if self.head is None:
            return outputs
        return self.head(self._activated(outputs).to_dense())

    def embed(self, features: Features, graph: Graph) -> Tensor:
        if self.hidden_depth == 0:
            raise no_embeddings(self)
        return self._run(features, graph, self.hidden_depth)

    @property
    def reach(self) -> int:
        return len(self.layers) + 1

    def narrowed(
        self, features: Features, graph: Graph, nodes: Tensor
    ) -> tuple[Features, Graph, Tensor]:
        """The nodes' receptive field, in which each layer computes only what the next reads."""
        if type(self) is not GCN:
            return features, graph, nodes
        centres, rows = nodes.unique(return_inverse=True)
        field = ReceptiveField.of(graph, centres, len(self.layers))
        return features.select_rows(field.nodes), field, rows

    def in_chunks(
        self, features: Features, graph: Graph, nodes: Tensor, size: int, embed: bool = False
    ) -> Tensor:
        """Layer by layer, so that nothing is computed twice, however the neighbourhoods overlap."""
        if (
            type(self).forward is not GCN.forward
            or not self.is_plain
            or (embed and not self.hidden_depth)
        ):
            return super().in_chunks(features, graph, nodes, size, embed)
        layers: list[Any] = list(self.layers)[: self.hidden_depth if embed else None]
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

    def _run(self, features: Features, graph: Graph, depth: int) -> Tensor:
        """The output of so many convolutions, before its ReLU."""
        first, *rest = list(self.layers)[:depth]
        matrices = graph.by_layer(graph.gcn_matrix, depth)
        inputs = self.dropped(features, self.input_dropout)
        hidden = self._normalised(first(inputs, graph, matrices[0]), 0)
        for number, layer in enumerate(rest, start=1):
            hidden = self._normalised(
                layer(self._activated(hidden), graph, matrices[number]), number
            )
        return hidden

    def _normalised(self, hidden: Tensor, number: int) -> Tensor:
        return hidden if self.is_plain or number >= len(self.norms) else self.norms[number](hidden)

    def _activated(self, hidden: Tensor) -> Features:
        return self.dropped(DenseFeatures(hidden.relu_()), self.dropout)


def _widening(graph: Graph, nodes: Tensor, hops: int) -> list[Tensor]:
    """The nodes, then all that are within one hop of them, within two, and so on."""
    reached = [nodes]
    for _ in range(hops):
        reached.append(graph.with_senders(reached[-1]))
    return reached
