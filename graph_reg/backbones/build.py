"""Building a backbone from its name and the sizes of the data."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch_geometric.nn.models
from torch import nn

from graph_reg.backbones.appnp import APPNP
from graph_reg.backbones.base import Backbone, dropout_or
from graph_reg.backbones.gcn import GCN
from graph_reg.backbones.mixhop import MixHop
from graph_reg.backbones.pyg import GraphSAGE, PyGBackbone
from graph_reg.backbones.residual import Residual
from graph_reg.backbones.two_branch import TwoBranchSAGE
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.import_paths import find_class, import_path


def _model_class(source: str | type) -> type[nn.Module]:
    ours = (APPNP, GCN, GraphSAGE, MixHop, Residual, TwoBranchSAGE)
    known = vars(torch_geometric.nn.models) | {model.__name__: model for model in ours}
    return find_class(source, nn.Module, known)


def _takes(model_class: type, name: str) -> bool:
    parameters = inspect.signature(model_class).parameters
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _gets_input_dropout(model_class: type) -> bool:
    """Whether we drop its features, as we do unless it sees to that itself."""
    has_own = "input_dropout" in inspect.signature(model_class).parameters
    return not has_own and not issubclass(model_class, Backbone)


def build_backbone(
    source: str | type, shared: Mapping[str, Any], extra: Mapping[str, Any]
) -> Backbone:
    """Call a model class with those `shared` arguments that it takes, and all `extra` ones.

    `source` is the class, its import path, or the name of one of our models or of PyG's.
    """
    model_class = _model_class(source)
    arguments = {name: value for name, value in shared.items() if _takes(model_class, name)}
    arguments |= extra
    input_dropout = 0.0
    if _gets_input_dropout(model_class):
        given = arguments.pop("input_dropout", None)
        input_dropout = dropout_or(shared["dropout"], "input_dropout", given)
    try:
        model = model_class(**arguments)
    except (AssertionError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise GraphRegError(
            f"Cannot build {model_class.__name__}: {error}. Check backbone_args."
        ) from error
    return model if isinstance(model, Backbone) else PyGBackbone(model, input_dropout)


@dataclass(frozen=True)
class BackboneRecipe:
    """A method's layer settings, and the backbone that they give for data of some sizes."""

    source: str | type | nn.Module
    hidden_channels: int
    num_layers: int
    dropout: float
    backbone_args: Mapping[str, Any] | None

    def __post_init__(self) -> None:
        check_range("hidden_channels", self.hidden_channels, 1, 2**14)
        check_range("num_layers", self.num_layers, 1, 256)
        check_range("dropout", self.dropout, 0, 1, ends="[)")

    @property
    def is_built(self) -> bool:
        return isinstance(self.source, nn.Module)

    @property
    def name(self) -> str:
        if isinstance(self.source, nn.Module):
            return f"a built {type(self.source).__name__}"
        return self.source if isinstance(self.source, str) else import_path(self.source)

    def build(self, in_channels: int, out_channels: int) -> Backbone:
        """A new backbone of those sizes; or the built one, whatever its sizes."""
        if isinstance(self.source, nn.Module):
            return self.source if isinstance(self.source, Backbone) else PyGBackbone(self.source)
        shared = self.shared(in_channels, out_channels)
        return build_backbone(self.source, shared, self.backbone_args or {})

    def shared(self, in_channels: int, out_channels: int) -> dict[str, Any]:
        """The arguments that any backbone gets, if it takes them."""
        return {
            "in_channels": in_channels,
            "out_channels": out_channels,
            "hidden_channels": self.hidden_channels,
            "num_layers": self.num_layers,
            "dropout": float(self.dropout),
        }

    def unused(self) -> list[str]:
        """The settings that `build` makes no use of."""
        names, extra = ["hidden_channels", "num_layers", "dropout"], self.backbone_args or {}
        if isinstance(self.source, nn.Module):
            return [*names, "backbone_args"]
        model_class = _model_class(self.source)
        if _gets_input_dropout(model_class) and "input_dropout" not in extra:
            names.remove("dropout")  # The wrapper applies it to the features.
        return [name for name in names if name in extra or not _takes(model_class, name)]
