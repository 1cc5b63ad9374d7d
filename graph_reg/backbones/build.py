"""Building a backbone from its name and the sizes of the data."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch_geometric.nn.models
from torch import nn
from torch_geometric.nn.models.basic_gnn import BasicGNN
from torch_geometric.nn.models.mlp import MLP

from graph_reg.backbones.appnp import APPNP
from graph_reg.backbones.base import Backbone, dropout_or
from graph_reg.backbones.gcn import GCN
from graph_reg.backbones.mixhop import MixHop
from graph_reg.backbones.pyg import PyGBackbone
from graph_reg.backbones.sage import GraphSAGE
from graph_reg.backbones.two_branch import TwoBranchSAGE
from graph_reg.errors import GraphRegError
from graph_reg.naming import find_class


def build_backbone(
    source: str | type, shared: Mapping[str, Any], extra: Mapping[str, Any]
) -> Backbone:
    """Call a model class with those `shared` arguments that it takes, and all `extra` ones.

    `source` is the class, its import path, or the name of one of our models or of PyG's.
    """
    ours = (APPNP, GCN, GraphSAGE, MixHop, TwoBranchSAGE)
    known = vars(torch_geometric.nn.models) | {model.__name__: model for model in ours}
    model_class = find_class(source, nn.Module, known)
    parameters = inspect.signature(model_class).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    arguments = {key: value for key, value in shared.items() if takes_any or key in parameters}
    arguments |= extra
    input_dropout = None
    if issubclass(model_class, (BasicGNN, MLP)) and "input_dropout" not in parameters:
        input_dropout = arguments.pop("input_dropout", None)  # They have none; the wrapper adds it.
    try:
        model = model_class(**arguments)
    except (TypeError, ValueError) as error:
        raise GraphRegError(
            f"Cannot build {model_class.__name__}: {error}. Check backbone_args."
        ) from error
    if isinstance(model, Backbone):
        return model
    return PyGBackbone(model, dropout_or(shared["dropout"], "input_dropout", input_dropout))
