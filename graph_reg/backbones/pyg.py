"""Any PyG model as a backbone, on sparse features where that is possible."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize
from torch_geometric import nn as pyg
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import GAT, MLP, MessagePassing

from graph_reg.backbones.base import Backbone
from graph_reg.backbones.embeddings import last_layer_input
from graph_reg.core.errors import GraphRegError
from graph_reg.graph import Features, Graph

# What a model raises when it is not made for such a call.
_MISFITS = (AssertionError, AttributeError, IndexError, RuntimeError, TypeError, ValueError)


class DeferredTensor(Tensor):
    """Stands for features. A linear layer takes their own product; all else makes them dense."""

    features: Features

    @classmethod
    def of(cls, features: Features, device: torch.device) -> Tensor:
        deferred = torch.full((), torch.nan, device=device).expand(features.shape).as_subclass(cls)
        deferred.features = features
        return deferred

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if function in (Tensor.dim, Tensor.size):
            return super().__torch_function__(function, types, args, kwargs)
        if function is linear:
            return _linear(*args, **kwargs)
        return function(*_evaluated(args), **{key: _evaluated(kwargs[key]) for key in kwargs})


def _linear(x: DeferredTensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = x.features @ weight.t()
    return product if bias is None else product + bias


def _evaluated(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_evaluated, value))
    return value.features.to_dense() if isinstance(value, DeferredTensor) else value


class _ProjectFirst(pyg.SAGEConv):
    """A mean or a sum commutes with the projection, so messages need not be as wide as features."""

    # Otherwise this class may inherit its parent's compiled version, which ignores edge masks.
    propagate = pyg.MessagePassing.propagate

    def forward(self, x: Tensor, edge_index: Tensor, size: Any = None) -> Tensor:
        if self.project or self.aggr not in ("mean", "sum", "add"):
            return super().forward(x, edge_index, size)
        projected = linear(x, self.lin_l.weight)
        # propagate_type: (x: OptPairTensor)
        out = self.propagate(edge_index, x=(projected, projected), size=size)
        if self.lin_l.bias is not None:
            out = out + self.lin_l.bias
        if self.root_weight:
            out = out + self.lin_r(x)
        return normalize(out) if self.normalize else out


class GraphSAGE(pyg.GraphSAGE):
    """PyG's GraphSAGE (Hamilton et al. 2017), with the same weights, in a faster order."""

    def init_conv(self, in_channels: int, out_channels: int, **kwargs: Any) -> pyg.MessagePassing:
        is_lazy = in_channels == -1  # Its weights exist only once its own layers have been called.
        return (pyg.SAGEConv if is_lazy else _ProjectFirst)(in_channels, out_channels, **kwargs)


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
        # A layer such as GATConv names edge_attr, but can use it only if it was given an edge_dim.
        widths = [layer.edge_dim for layer in model.modules() if hasattr(layer, "edge_dim")]
        self._takes_attributes = (
            "edge_attr" in parameters
            and getattr(model, "supports_edge_attr", True)
            and (not widths or any(widths))
        )
        for layer in model.modules():
            # A cached layer would ignore every graph after its first.
            if getattr(layer, "cached", False):
                layer.cached = False  # type: ignore[assignment]
        self._hops: int | None = None

    @property
    def stays_sparse(self) -> bool:
        """Whether the model is known to begin with a linear map of the features."""
        return type(self.model) in (MLP, GAT, GraphSAGE)

    def forward(self, features: Features, graph: Graph) -> Tensor:
        features = self.dropped(features, self.input_dropout)
        exporting = torch.compiler.is_exporting()
        deferred = self.stays_sparse and not exporting
        x = DeferredTensor.of(features, graph.device) if deferred else features.to_dense()
        uncounted = self._hops is None and not self.training and not exporting
        try:
            with self._counting_hops() if uncounted else nullcontext():
                return self._call(self.model, x, graph)
        except _MISFITS as error:
            if isinstance(error, GraphRegError | torch.OutOfMemoryError):
                raise
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise GraphRegError(
                f"{type(self.model).__name__} fails as a backbone on {graph.num_nodes} nodes "
                f"({cause}); give one that maps (x, edge_index) of any graph to logits."
            ) from error

    def _call(self, function: Callable[..., Tensor], x: Tensor, graph: Graph) -> Tensor:
        if not self._takes_edges:
            return function(x)
        weights, named = graph.edge_weight, {}
        if self._takes_attributes and graph.edge_features is not None:
            named["edge_attr"] = graph.edge_attr
        if weights is not None and self._takes_weights:
            named["edge_weight"] = weights
        elif weights is not None:
            set_masks(self.model, weights, graph.edge_index, apply_sigmoid=False)
        try:
            return function(x, graph.edge_index, **named)
        finally:
            if weights is not None:
                clear_masks(self.model)

    def embed(self, features: Features, graph: Graph) -> Tensor:
        """From the model's own `embed`, if it has such a method, called as the model is."""
        own = getattr(self.model, "embed", None)
        if inspect.ismethod(own):
            return self._call(own, self.dropped(features, self.input_dropout).to_dense(), graph)
        return last_layer_input(self.model, lambda: self(features, graph), features.shape[1])

    def undecayed_parameters(self) -> list[nn.Parameter]:
        return list(getattr(self.model, "undecayed_parameters", list)())

    def parameter_groups(self) -> list[dict[str, Any]]:
        return list(getattr(self.model, "parameter_groups", list)())

    @property
    def reach(self) -> int:
        """The model's own `reach` if it states one, or else as counted in an evaluation pass."""
        if hasattr(self.model, "reach") or not self._takes_edges:
            return getattr(self.model, "reach", 0)
        return self._hops + 1 if self._hops else super().reach

    @contextmanager
    def _counting_hops(self) -> Iterator[None]:
        """Count a pass's rounds of messages. A layer may take many, and call them by any name."""
        rounds: list[None] = []
        with ExitStack() as hooks:
            for layer in self.model.modules():
                if isinstance(layer, MessagePassing):
                    hook = layer.register_propagate_forward_pre_hook(lambda *_: rounds.append(None))
                    hooks.enter_context(hook)
            yield
        self._hops = len(rounds)
