"""Callbacks: what a run logs, keeps and draws."""

from graph_reg.callbacks.checkpoints import RunCheckpoints
from graph_reg.callbacks.gap import GeneralizationGap
from graph_reg.callbacks.keeper import run_folder
from graph_reg.callbacks.pictures import (
    Calibration,
    ConfusionMatrix,
    EdgeGradients,
    Embeddings,
    HomophilyAccuracy,
    LossCurves,
)
from graph_reg.callbacks.predictions import PredictionWriter
from graph_reg.callbacks.progress import EpochProgress
from graph_reg.callbacks.record import BestEpoch, History, RunResult
from graph_reg.insight.outputs import prediction_table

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
