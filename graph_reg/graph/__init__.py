"""The sparse graph and feature types, and their products."""

from graph_reg.graph.batch import Batch, EvaluationBatch, Labels
from graph_reg.graph.dropout import dropout
from graph_reg.graph.features import DenseFeatures, Features, SparseFeatures
from graph_reg.graph.graph import HOST, Graph
from graph_reg.graph.mixed import MixedFeatures
from graph_reg.graph.sparse import Pattern, SparseMatrix

__all__ = [
    "HOST",
    "Batch",
    "DenseFeatures",
    "EvaluationBatch",
    "Features",
    "Graph",
    "Labels",
    "MixedFeatures",
    "Pattern",
    "SparseFeatures",
    "SparseMatrix",
    "dropout",
]
