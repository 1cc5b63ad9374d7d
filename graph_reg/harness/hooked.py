"""Predicting with a subclass's own code."""

from typing import TYPE_CHECKING

from torch import Tensor

from graph_reg.backbones import Backbone
from graph_reg.graph import Features, Graph

if TYPE_CHECKING:
    from graph_reg.methods import NodeClassifier


class HookedNetwork(Backbone):
    """The network of a method that overrides `backbone_inputs` or `forward`: the method itself."""

    def __init__(self, method: "NodeClassifier") -> None:
        super().__init__()
        self.method = method

    def forward(self, features: Features, graph: Graph) -> Tensor:
        return self.method(features, graph)

    def embed(self, features: Features, graph: Graph) -> Tensor:
        return self.method.embed(features, graph)

    @property
    def reach(self) -> int:
        return self.method.wrapped_backbone().reach
