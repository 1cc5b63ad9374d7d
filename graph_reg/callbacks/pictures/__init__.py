"""Callbacks that draw, to TensorBoard and to PNG files. None of them changes what is trained."""

from graph_reg.callbacks.pictures.edge_gradients import EdgeGradients
from graph_reg.callbacks.pictures.embeddings import Embeddings
from graph_reg.callbacks.pictures.loss_curves import LossCurves
from graph_reg.callbacks.pictures.predictions import Calibration, ConfusionMatrix, HomophilyAccuracy

__all__ = [
    "Calibration",
    "ConfusionMatrix",
    "EdgeGradients",
    "Embeddings",
    "HomophilyAccuracy",
    "LossCurves",
]
