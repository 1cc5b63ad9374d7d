"""What every backbone offers."""

from torch import Tensor, nn

from graph_reg.backbones.chunks import check_local, through_subgraphs
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.graph import Features, Graph


def dropout_or(default: float, name: str, rate: float | None) -> float:
    """A rate that a backbone takes besides `dropout`, and that follows it unless it is given."""
    return default if rate is None else check_range(name, rate, 0, 1, ends="[)")


class Backbone(nn.Module):
    """Features and a graph in, logits out. A backbone caches nothing about the graph.

    Example:
        >>> class Smoothed(Backbone):
        ...     def __init__(self, in_channels, out_channels):
        ...         super().__init__()
        ...         self.weight = torch.nn.Parameter(torch.zeros(in_channels, out_channels))
        ...     def forward(self, features, graph):
        ...         return graph.gcn_matrix @ (features @ self.weight)
        >>> predictor = train(NASA(backbone=Smoothed), data, max_epochs=30)
    """

    def forward(self, features: Features, graph: Graph) -> Tensor:
        """The logits, of shape (nodes, classes)."""
        raise NotImplementedError

    def embed(self, features: Features, graph: Graph) -> Tensor:
        """A representation of each node: the last hidden layer if there is one, else the logits."""
        return self(features, graph)

    def dropped(self, features: Features, rate: float) -> Features:
        """The features under dropout while training, and as they are otherwise."""
        return features.dropout(rate if self.training else 0.0)

    def undecayed_parameters(self) -> list[nn.Parameter]:
        """Those that weight decay spares."""
        return []

    @property
    def reach(self) -> int:
        """How many hops away a node can still affect another's output, through its degree too."""
        raise GraphRegError(
            "The backbone cannot be evaluated in chunks; define its `reach`, or leave batch_size "
            "unset."
        )

    def narrowed(
        self, features: Features, graph: Graph, nodes: Tensor
    ) -> tuple[Features, Graph, Tensor]:
        """Inputs, perhaps smaller, that give `nodes` the same logits; and those nodes' rows."""
        return features, graph, nodes

    def in_chunks(
        self, features: Features, graph: Graph, nodes: Tensor, size: int, embed: bool = False
    ) -> Tensor:
        """The exact logits or embeddings of `nodes`, computed about `size` nodes at a time.

        The arguments and the result are on the host.
        """
        model, device = self.embed if embed else self, next(self.parameters()).device
        check_local(model, features, graph, device)
        return through_subgraphs(model, self.reach, features, graph, nodes, size, device)


class Wrapper(Backbone):
    """A backbone with a method's own steps around it, for a method that predicts with those too."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def inputs(self, features: Features, graph: Graph) -> tuple[Features, Graph]:
        """What the backbone gets in their place."""
        return features, graph

    def forward(self, features: Features, graph: Graph) -> Tensor:
        return self.backbone(*self.inputs(features, graph))

    def embed(self, features: Features, graph: Graph) -> Tensor:
        return self.backbone.embed(*self.inputs(features, graph))
