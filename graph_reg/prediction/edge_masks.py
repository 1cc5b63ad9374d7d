"""Letting PyG's explainers mask the edges of any network."""

import torch
from torch import Tensor, nn
from torch_geometric.explain.algorithm.utils import clear_masks
from torch_geometric.nn import MessagePassing

from graph_reg.graph import Graph


class _Receiver(MessagePassing):
    """An explainer hands its mask to every layer of this kind, and reads the last one's output."""

    def forward(self, logits: Tensor) -> Tensor:
        return logits


class EdgeMasks(nn.Module):
    """Turns an explainer's edge mask into edge weights, so that a mask of 0 removes an edge.

    Args:
        hops: How far from a node an explainer should look. It tells by counting layers.
    """

    def __init__(self, hops: int = 2) -> None:
        super().__init__()
        self.receivers = nn.ModuleList(_Receiver(node_dim=0) for _ in range(hops))

    def forward(self, logits: Tensor) -> Tensor:
        return self.receivers[0](logits)

    def masked(self, graph: Graph, edge_index: Tensor, network: nn.Module) -> Graph:
        """The graph of `edge_index`, under the mask if an explainer has set one."""
        receiver: MessagePassing = self.receivers[0]
        if not receiver.explain:
            return graph
        # PyG layers in the network got the mask too, but they see the edges in another order.
        for layer in network.modules():
            if isinstance(layer, MessagePassing) and not isinstance(layer, _Receiver):
                del layer._edge_mask  # Once a parameter, it would cut off later masks' gradients.
                clear_masks(layer)
        mask = receiver.explain_message(torch.ones(edge_index.shape[1], device=graph.device), None)
        weights, entries = graph.adjacency.values, graph.find(*edge_index)
        factors = torch.ones_like(weights).scatter_reduce(
            0, entries, mask, "mean", include_self=False
        )
        return graph.with_weights(weights * torch.where(graph.is_edge, factors, 1))
