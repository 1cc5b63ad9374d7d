"""The methods: one LightningModule each, on a shared base."""

from graph_reg.methods.auto import Auto
from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.consensus import Consensus
from graph_reg.methods.drop_edge import DropEdge
from graph_reg.methods.gaug_m import GAugM
from graph_reg.methods.gaug_o import GAugO
from graph_reg.methods.gcn_lpa import GCNLPA
from graph_reg.methods.glp import GLP
from graph_reg.methods.gmnn import GMNN
from graph_reg.methods.grand import GRAND
from graph_reg.methods.graph_ens import GraphENS
from graph_reg.methods.graph_mix import GraphMix
from graph_reg.methods.graph_smote import GraphSMOTE
from graph_reg.methods.graph_vat import GraphVAT
from graph_reg.methods.label_propagation import LabelPropagation
from graph_reg.methods.method import Method
from graph_reg.methods.nasa import NASA
from graph_reg.methods.node_aug import NodeAug
from graph_reg.methods.node_mixup import NodeMixup
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.methods.pta import PTA
from graph_reg.methods.s_mixup import SMixup
from graph_reg.methods.self_training import SelfTraining
from graph_reg.methods.supervised import Supervised

__all__ = [
    "GCNLPA",
    "GLP",
    "GMNN",
    "GRAND",
    "NASA",
    "PTA",
    "Auto",
    "Consensus",
    "DropEdge",
    "GAugM",
    "GAugO",
    "GraphENS",
    "GraphMix",
    "GraphSMOTE",
    "GraphVAT",
    "LabelPropagation",
    "Method",
    "NodeAug",
    "NodeClassifier",
    "NodeMixup",
    "PseudoLabelMethod",
    "SMixup",
    "SelfTraining",
    "Supervised",
]
