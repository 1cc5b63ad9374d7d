"""Any PyG model as a backbone."""

import inspect

from torch import Tensor, nn
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import GAT, MLP, MessagePassing

from graph_reg.backbones.base import Backbone
from graph_reg.backbones.deferred import DeferredTensor
from graph_reg.backbones.sage import GraphSAGE
from graph_reg.graph import Features, Graph


class PyGBackbone(Backbone):
    """Runs a model that is called as `model(x, edge_index)`.

    MLP, GAT and GraphSAGE multiply sparse features as they are; other models get dense ones.

    Many models, such as GAT and GraphSAGE, drop edge weights. Their messages are multiplied by the
    weights instead, through PyG's edge masks, so weights count and have gradients in them too.

    Args:
        model: The PyG model.
        input_dropout: Dropout on the features, which PyG's stock models lack.
    """

    def __init__(self, model: nn.Module, input_dropout: float = 0.0) -> None:
        super().__init__()
        self.model = model
        self.input_dropout = input_dropout
        parameters = inspect.signature(model.forward).parameters
        self._takes_edges = len(parameters) > 1 and "batch" not in list(parameters)[:2]
        self._takes_weights = "edge_weight" in parameters and getattr(
            model, "supports_edge_weight", True
        )
        for layer in model.modules():
            # A cached layer would ignore every graph after its first.
            if getattr(layer, "cached", False):
                layer.cached = False  # type: ignore[assignment]

    @property
    def stays_sparse(self) -> bool:
        """Whether the model is known to begin with a linear map of the features."""
        return type(self.model) in (MLP, GAT, GraphSAGE)

    @property
    def reach(self) -> int:
        layers = [layer for layer in self.model.modules() if isinstance(layer, MessagePassing)]
        # APPNP, SGConv and their kin take K steps in one layer.
        steps = [max(getattr(layer, "powers", [getattr(layer, "K", 1)])) for layer in layers]
        return sum(steps) + 1

    def forward(self, features: Features, graph: Graph) -> Tensor:
        features = self.dropped(features, self.input_dropout)
        x = DeferredTensor.of(features, graph.device) if self.stays_sparse else features.to_dense()
        if not self._takes_edges:
            return self.model(x)
        weights = graph.edge_weight
        if weights is None:
            return self.model(x, graph.edge_index)
        if self._takes_weights:
            return self.model(x, graph.edge_index, edge_weight=weights)
        set_masks(self.model, weights, graph.edge_index, apply_sigmoid=False)
        try:
            return self.model(x, graph.edge_index)
        finally:
            clear_masks(self.model)
