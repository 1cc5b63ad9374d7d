"""The methods: one LightningModule each, on a shared base."""

from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.nasa import NASA
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.methods.s_mixup import SMixup
from graph_reg.methods.supervised import Supervised

__all__ = ["NASA", "NodeClassifier", "PseudoLabelMethod", "SMixup", "Supervised"]
