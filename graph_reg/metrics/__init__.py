"""Losses, calibration, and scores of predictions and of augmentations."""

from graph_reg.metrics.augmentations import Consistency, Diversity
from graph_reg.metrics.scores import balanced_accuracy, confusion_matrix, macro_f1, node_homophily

__all__ = [
    "Consistency",
    "Diversity",
    "balanced_accuracy",
    "confusion_matrix",
    "macro_f1",
    "node_homophily",
]
