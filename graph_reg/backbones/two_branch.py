"""The network of Mixup for Node and Graph Classification (Wang et al., WWW 2021)."""

from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from graph_reg.backbones.base import Backbone
from graph_reg.graph import DenseFeatures, Features, Graph


class TwoBranchSAGE(Backbone):
    """Layers ReLU(own row · U + b + neighbours' mean · W) with dropout, then a linear head.

    The two terms stay apart, so that a mixed node can take in either parent's neighbours.

    Example:
        >>> TwoBranchSAGE(64, 10)(data.features, data.graph).shape  # (nodes, classes)
        torch.Size([1797, 10])
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        hidden_channels: int = 32,
        num_layers: int = 2,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        sizes = list(pairwise([in_channels, *[hidden_channels] * num_layers]))
        self.own: Any = nn.ModuleList(nn.Linear(*size) for size in sizes)
        self.others: Any = nn.ModuleList(nn.Linear(*size, bias=False) for size in sizes)
        self.head = nn.Linear(hidden_channels, out_channels)
        self.dropout = dropout

    def forward(self, features: Features, graph: Graph) -> Tensor:
        return self.head(self.embed(features, graph))

    def embed(self, features: Features, graph: Graph) -> Tensor:
        return self._run(features, graph)[0]

    def mixed(
        self, features: Features, graph: Graph, first: Tensor, second: Tensor, share: float
    ) -> Tensor:
        """The logits of pairs, mixed `share` to 1 − `share` at the input and in each layer."""
        messages = self._run(features, graph)[1]
        rows = [features.select_rows(nodes) @ self.own[0].weight.T for nodes in (second, first)]
        state = None
        for own, message in zip(self.own, messages, strict=True):
            centre = rows[0].lerp(rows[1], share) + own.bias if state is None else own(state)
            state = (centre + message[second]).relu().lerp((centre + message[first]).relu(), share)
            state = self.dropped(DenseFeatures(state), self.dropout).to_dense()
        return self.head(state)

    def _run(self, features: Features, graph: Graph) -> tuple[Tensor, list[Tensor]]:
        """The last hidden layer, and each node's message from its neighbours in every layer."""
        messages = []
        for own, others in zip(self.own, self.others, strict=True):
            messages.append(graph.neighbor_mean_matrix @ (features @ others.weight.T))
            hidden = (features @ own.weight.T + own.bias + messages[-1]).relu_()
            features = self.dropped(DenseFeatures(hidden), self.dropout)
        return features.to_dense(), messages

    @property
    def reach(self) -> int:
        return len(self.own)
