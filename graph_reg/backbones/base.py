"""What every backbone offers."""

import torch
from torch import Tensor, nn

from graph_reg.errors import GraphRegError
from graph_reg.graph import Features, Graph


class Backbone(nn.Module):
    """Features and a graph in, logits out. A backbone caches nothing about the graph."""

    def forward(self, features: Features, graph: Graph) -> Tensor:
        """The logits, of shape (nodes, classes)."""
        raise NotImplementedError

    def embed(self, features: Features, graph: Graph) -> Tensor:
        """A representation of each node: the last hidden layer if there is one, else the logits."""
        return self(features, graph)

    @property
    def reach(self) -> int:
        """How many hops away a node can still affect another's output, through its degree too."""
        raise GraphRegError(
            f"{type(self).__name__} cannot be evaluated in pieces; define its `reach`, or leave "
            "batch_size unset."
        )

    def in_pieces(
        self, features: Features, graph: Graph, nodes: Tensor, size: int, embed: bool = False
    ) -> Tensor:
        """The exact logits or embeddings of `nodes`, from subgraphs of about `size` nodes.

        The arguments and the result are on the host. A piece is larger only if one node needs it.
        """
        device = next(self.parameters()).device
        outputs, start, count = [], 0, size
        while start < len(nodes):
            needed = targets = nodes[start : start + count]
            for _ in range(self.reach):
                needed = graph.reach(needed)
            if len(needed) > size and len(targets) > 1:
                count = max(1, len(targets) // 2)
                continue
            piece = features.select_rows(needed).to(device), graph.subgraph(needed).to(device)
            output = self.embed(*piece) if embed else self(*piece)
            outputs.append(output.cpu()[torch.searchsorted(needed, targets)])
            start += len(targets)
            count = max(1, len(targets) * size // len(needed))
        return torch.cat(outputs)
