"""Backbones: features and a graph in, logits out."""

from graph_reg.backbones.appnp import APPNP
from graph_reg.backbones.base import Backbone, Wrapper
from graph_reg.backbones.build import build_backbone
from graph_reg.backbones.gcn import GCN
from graph_reg.backbones.mixhop import MixHop
from graph_reg.backbones.pyg import PyGBackbone
from graph_reg.backbones.residual import Residual
from graph_reg.backbones.two_branch import TwoBranchSAGE

__all__ = [
    "APPNP",
    "GCN",
    "Backbone",
    "MixHop",
    "PyGBackbone",
    "Residual",
    "TwoBranchSAGE",
    "Wrapper",
    "build_backbone",
]
