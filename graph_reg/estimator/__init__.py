"""The methods in scikit-learn's manner: fit, predict, save and load, with no run folder."""

from graph_reg.estimator.base import GraphEstimator
from graph_reg.estimator.kinds import GraphClassifier, GraphRegressor

__all__ = ["GraphClassifier", "GraphEstimator", "GraphRegressor"]
