"""Callbacks: what a run logs, keeps and draws."""

from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.checkpoints import RunCheckpoints
from graph_reg.callbacks.folder import run_folder
from graph_reg.callbacks.gap import GeneralizationGap
from graph_reg.callbacks.history import History
from graph_reg.callbacks.pictures import (
    Calibration,
    ConfusionMatrix,
    EdgeGradients,
    Embeddings,
    HomophilyAccuracy,
    LossCurves,
)
from graph_reg.callbacks.predictions import PredictionWriter, prediction_table
from graph_reg.callbacks.progress import EpochProgress
from graph_reg.callbacks.result import RunResult

__all__ = [
    "BestEpoch",
    "Calibration",
    "ConfusionMatrix",
    "EdgeGradients",
    "Embeddings",
    "EpochProgress",
    "GeneralizationGap",
    "History",
    "HomophilyAccuracy",
    "LossCurves",
    "PredictionWriter",
    "RunCheckpoints",
    "RunResult",
    "prediction_table",
    "run_folder",
]
