"""GCNII (Chen et al. 2020) as a backbone, with the paper's two weight decays.

graph-reg fit --model Supervised --model.backbone gcnii.GCNII --model.num_layers 16 \\
    --model.hidden_channels 64 --model.dropout 0.6 --model.weight_decay 5e-4
"""

import math
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import dropout

from graph_reg.backbones import Backbone
from graph_reg.graph import Features, Graph


class GCNII(Backbone):
    """Deep convolutions, each of which mixes in the first layer and stays close to the identity.

    Args:
        alpha: α, the first layer's share in each later one.
        strength: λ. In layer l, the weights have the share log(λ / l + 1).
        convolution_decay: The weight decay of the convolutions. The rest has the method's.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        hidden_channels: int,
        num_layers: int,
        dropout: float,
        alpha: float = 0.1,
        strength: float = 0.5,
        convolution_decay: float = 0.01,
    ) -> None:
        super().__init__()
        width = hidden_channels
        self.first, self.last = nn.Linear(in_channels, width), nn.Linear(width, out_channels)
        self.convolutions = nn.ModuleList(nn.Linear(width, width, False) for _ in range(num_layers))
        self.dropout = dropout
        self.alpha = alpha
        self.strength = strength
        self.convolution_decay = convolution_decay

    def forward(self, features: Features, graph: Graph) -> Tensor:
        return self.last(dropout(self.embed(features, graph), self.dropout, self.training))

    def embed(self, features: Features, graph: Graph) -> Tensor:
        projected = self.dropped(features, self.dropout) @ self.first.weight.T
        hidden = first = (projected + self.first.bias).relu()
        for number, convolution in enumerate(self.convolutions, start=1):
            hidden = graph.gcn_matrix @ dropout(hidden, self.dropout, self.training)
            hidden = hidden.lerp(first, self.alpha)
            hidden = hidden.lerp(convolution(hidden), math.log(self.strength / number + 1)).relu()
        return hidden

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": self.convolutions.parameters(), "weight_decay": self.convolution_decay}]

    @property
    def reach(self) -> int:
        return len(self.convolutions) + 1
