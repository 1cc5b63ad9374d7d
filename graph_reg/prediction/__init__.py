"""What a trained method leaves behind: a plain module that predicts."""

from graph_reg.prediction.predictor import Predictor

__all__ = ["Predictor"]
