"""The methods in scikit-learn's manner."""

from graph_reg.estimator.classifier import GraphClassifier

__all__ = ["GraphClassifier"]
