"""Backbones: features and a graph in, logits out."""

from graph_reg.backbones.base import Backbone
from graph_reg.backbones.build import build_backbone
from graph_reg.backbones.gcn import GCN
from graph_reg.backbones.pyg import PyGBackbone

__all__ = ["GCN", "Backbone", "PyGBackbone", "build_backbone"]
