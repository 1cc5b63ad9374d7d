"""What every backbone offers."""

from torch import Tensor, nn

from graph_reg.graph import Features, Graph


class Backbone(nn.Module):
    """Features and a graph in, logits out. A backbone caches nothing about the graph."""

    def forward(self, features: Features, graph: Graph) -> Tensor:
        """The logits, of shape (nodes, classes)."""
        raise NotImplementedError

    def embed(self, features: Features, graph: Graph) -> Tensor:
        """A representation of each node: the last hidden layer if there is one, else the logits."""
        return self(features, graph)
