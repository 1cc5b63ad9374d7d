"""The classifier and the regressor."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score

from graph_reg.core.errors import GraphRegError
from graph_reg.estimator.base import GraphEstimator


class GraphClassifier(ClassifierMixin, GraphEstimator):
    """Predicts the missing classes or tags of a graph's nodes.

    It writes no file unless it is saved, and leaves the global random state as it was.

    Args:
        method: A method's name or class, or a new module such as `NASA(alpha=1)`, which is copied.
            Its settings are parameters too, as in `set_params(method__alpha=1)`.
        seed: With the same data, it decides the result.
        max_epochs: How long the method trains. Auto's networks stop sooner.
        verbose: Whether `fit` shows its progress, and how the method compares with baselines.
        device: Where it trains and predicts: cpu, cuda or, say, cuda:1. With `auto`, it trains on a
            GPU if there is a usable one, and predicts on the CPU.

    Attributes:
        classes_: The classes or tags, in the order of the columns of `predict_proba`.
        result_: What a run's `result.json` holds: scores, baselines, and Auto's members.
        method_: The trained module.

    Example:
        >>> model = GraphClassifier(verbose=False).fit("nodes.csv", "edges.csv", label="genre")
        >>> model.predict_proba().shape  # (nodes, classes)
        (600, 3)
    """

    _tasks = ("classes", "tags", "ranking")

    def predict_proba(self, nodes: Any = None, edges: Any = None, **settings: Any) -> np.ndarray:
        """Like `predict`, but probabilities of shape (nodes, classes) or (nodes, tags)."""
        self._check_is_no_ranking()
        return self.predict_table(nodes, edges, **settings).filter(regex="^p_").to_numpy()

    def score(
        self,
        nodes: Any = None,
        edges: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        **settings: Any,
    ) -> float:
        """The accuracy against `y`, or else on the labels in the data that the model never saw.

        For tags or a ranking it is the average precision. `y` has a label or a blank for each
        node. Without edges, it may come second, as in `fit`.
        """
        model, labels, weights = self._held_out(nodes, edges, y, sample_weight, settings)
        logits = model.logits[labels.nodes]
        if labels.values is None:  # A class that the model lacks is simply wrong.
            return float(np.average(logits.argmax(dim=1) == labels.classes, weights=weights))
        if (
            found := model.target.overall_scores(logits, labels, weights).get("average_precision")
        ) is None:
            raise GraphRegError("These nodes all have the same label; score some that differ.")
        return found


class GraphRegressor(RegressorMixin, GraphEstimator):
    """Predicts the missing numbers of a graph's nodes. Its arguments are `GraphClassifier`'s.

    `predict_table` also has a 90% interval for each, from `low` to `high`.

    Example:
        >>> model = GraphRegressor(verbose=False).fit("nodes.csv", "edges.csv", label="pages")
        >>> model.predict_table().columns[:4].tolist()
        ['id', 'prediction', 'low', 'high']
    """

    _tasks = ("number",)

    def score(
        self,
        nodes: Any = None,
        edges: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        **settings: Any,
    ) -> float:
        """R² in the labels' own units, against `y` or on the labels that the model never saw."""
        model, labels, weights = self._held_out(nodes, edges, y, sample_weight, settings)
        predicted = model.target.predicted(model.logits[labels.nodes])[:, :1]
        return float(r2_score(labels.values, predicted, sample_weight=weights))
