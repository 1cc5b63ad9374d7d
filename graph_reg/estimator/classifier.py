"""Fit, predict, save and load, with no Trainer and no run folder."""

import copy
import io
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from lightning import Trainer
from lightning.pytorch.utilities.seed import isolate_rng
from sklearn.base import BaseEstimator
from torch import Tensor

from graph_reg.callbacks import EpochProgress, RunResult, prediction_table
from graph_reg.callbacks.baselines import Baselines
from graph_reg.callbacks.checkpoints import best_checkpoint
from graph_reg.callbacks.lookup import callback_of, data_of
from graph_reg.callbacks.report import RunReport
from graph_reg.core.checkpoint import SafeCheckpointIO, header
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.files import local_path, write_atomically
from graph_reg.data import NodeDataModule
from graph_reg.estimator import inputs
from graph_reg.experiments.run import model_class
from graph_reg.harness.quiet import quiet_libraries
from graph_reg.harness.training import SILENT, new_trainer, train
from graph_reg.insight.explanation import Explanation, explain
from graph_reg.insight.suggestion import suggestions
from graph_reg.insight.suspects import suspect_labels
from graph_reg.insight.verdict import describe
from graph_reg.methods import Method


class GraphClassifier(BaseEstimator):
    """Predicts the missing labels of a graph's nodes.

    It writes no file unless it is saved, and leaves the global random state as it was.

    Args:
        method: A method's name or class, or a new module such as `NASA(alpha=1)`, which is copied.
        seed: With the same data, it decides the result.
        max_epochs: How long the method trains. Auto's networks stop sooner.
        verbose: Whether `fit` shows its progress, and how the method compares with baselines.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        result_: What a run's `result.json` holds: scores, baselines, and Auto's members.
        method_: The trained module.

    Example:
        >>> model = GraphClassifier(verbose=False).fit("nodes.csv", "edges.csv", label="genre")
        >>> model.predict_proba().shape  # (nodes, classes)
        (600, 3)
    """

    def __init__(
        self,
        method: str | type[Method] | Method = "Auto",
        *,
        seed: int = 0,
        max_epochs: int = 300,
        verbose: bool = True,
    ) -> None:
        self.method = method
        self.seed = seed
        self.max_epochs = max_epochs
        self.verbose = verbose

    def fit(
        self, nodes: Any, edges: Any = None, label: str | int | None = None, **settings: Any
    ) -> Self:
        """Learn from the labels that there are.

        Args:
            nodes: A DataFrame, a file or a list of those; a NetworkX graph; or a PyG graph.
            edges: With node tables, the edge list or several.
            label: The column or the node attribute to predict. PyG's is always `y`.
            settings: Further ones of `TableDataModule` or, for PyG, of `GraphDataModule`.
        """
        with isolate_rng():
            method = self._new_method()
            data = inputs.for_training(nodes, edges, label, settings, not method.cross_validates)
            shown = {"callbacks": [EpochProgress(self.verbose)], "enable_progress_bar": True}
            train(method, data, None, max_epochs=self.max_epochs, **shown)
        self._fit: Trainer | None = method.trainer
        self.result_ = callback_of(method.trainer, RunResult).result
        self.method_, self._checkpoint = method, best_checkpoint(method.trainer)
        logits = callback_of(method.trainer, Baselines).logits
        assert logits is not None
        self._own: pd.DataFrame | None = prediction_table(data, logits.softmax(1), every_node=True)
        self._checkpoint["result"] = self.result_
        self.classes_ = pd.Series(data.class_values).to_numpy()
        if self.verbose:
            print(describe(self.result_))
        return self

    def predict(self, nodes: Any = None, edges: Any = None, **settings: Any) -> np.ndarray:
        """A label for each node, of shape (nodes,), in the node table's order.

        Without arguments it is for the data of `fit`. A node of a type that cannot have the label
        gets None.
        """
        found = self.predict_table(nodes, edges, **settings).prediction
        return found.to_numpy(object, na_value=None) if found.hasnans else np.asarray(found)

    def predict_proba(self, nodes: Any = None, edges: Any = None, **settings: Any) -> np.ndarray:
        """Like `predict`, but probabilities of shape (nodes, classes)."""
        return self.predict_table(nodes, edges, **settings).filter(regex="^p_").to_numpy()

    def predict_table(self, nodes: Any = None, edges: Any = None, **settings: Any) -> pd.DataFrame:
        """Both with the ids, in the columns of `predictions.csv`."""
        self._check_fitted()
        if nodes is None and edges is None and not settings and self._own is not None:
            return self._own.copy()
        return prediction_table(*self._applied(nodes, edges, settings), every_node=True)

    def suggest(
        self, nodes: Any = None, edges: Any = None, *, count: int = 20, **settings: Any
    ) -> pd.DataFrame:
        """The nodes most worth labelling, best first. Filled in, it is one of `label_files`.

        It needs no label and no `fit`. After `fit`, it follows the model's doubts.
        """
        if hasattr(self, "method_"):
            data, probabilities = self._applied(nodes, edges, settings)
            return suggestions(data, count, data.class_columns(probabilities), self.seed)
        return suggestions(inputs.for_suggesting(nodes, edges, settings), count, None, self.seed)

    def explain(
        self, node: Any, nodes: Any = None, edges: Any = None, **settings: Any
    ) -> Explanation:
        """Why the node with this id gets its class. Print the result."""
        data, method = self._applied(nodes, edges, settings)[0], self.method_
        number = data.find_node(node)
        if not data.needs_prediction[number]:
            raise GraphRegError(f"{node} is of a type that gets no prediction; choose another.")
        with isolate_rng():
            return explain(method.calibrated_logits, data, method.read_labels(data), number)

    def suspect_labels(self) -> pd.DataFrame:
        """The given labels that Auto doubts, most suspect first."""
        data = data_of(self._trainer_of_fit())
        if not (held_out := self.method_.held_out(data)):
            raise GraphRegError("Only Auto checks every label; fit that.")
        return suspect_labels(data, *held_out)

    def report(self, path: str | Path) -> None:
        """Write one page about the fit, as HTML."""
        with isolate_rng():
            page = RunReport().page(self._trainer_of_fit())
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise GraphRegError(f"Cannot write {path}; name an .html file.")
        write_atomically(path, page)

    def save(self, path: str | Path) -> None:
        """Write a checkpoint that holds no pickle. `graph-reg predict` takes it too."""
        self._check_fitted()
        own = {} if self._own is None else {"predictions": _as_bytes(self._own)}
        SafeCheckpointIO().save_checkpoint(self._checkpoint | own, local_path(path, "The path"))

    @classmethod
    def load(cls, path: str | Path, **arguments: Any) -> Self:
        """From what `save` wrote, or from a run's `best.ckpt`. `arguments` go to the method."""
        checkpoint = SafeCheckpointIO().load_checkpoint(path)
        kind = model_class({"model": header(checkpoint)["model_class"]})
        model = cls(kind)
        with isolate_rng(), quiet_libraries():
            model.method_ = kind.load_from_checkpoint(path, map_location="cpu", **arguments)
        state = header(checkpoint)["data_state"]
        fitted = state.get("fitted", {})
        classes = fitted.get("class_values") or fitted.get("classes") or state["class_ids"]
        model.classes_, model.result_ = pd.Series(classes).to_numpy(), checkpoint.get("result", {})
        stored = checkpoint.get("predictions")
        model._own = None if stored is None else pd.read_parquet(io.BytesIO(stored.numpy()))
        model._checkpoint, model._fit = checkpoint, None
        return model

    def _new_method(self) -> Method:
        if isinstance(self.method, Method):
            method = copy.deepcopy(self.method) if not self.method.data_state else self.method
        else:
            method = model_class({"model": self.method})()
        method.seed = check_range("seed", self.seed, 0, 2**32 - 1)
        return method

    def _applied(self, nodes: Any, edges: Any, settings: dict) -> tuple[NodeDataModule, Tensor]:
        """Other data or that of `fit`, as the model sees it, and the probabilities."""
        self._check_fitted()
        if nodes is None and edges is None and not settings and self._fit is not None:
            data = data_of(self._fit)
        else:
            trained = self._checkpoint["datamodule_hyper_parameters"]
            data = inputs.for_predicting(nodes, edges, settings, trained)
        with isolate_rng(), quiet_libraries():
            found: Any = new_trainer(SILENT, "").predict(self.method_, data)
        return data, found[0]

    def _trainer_of_fit(self) -> Trainer:
        self._check_fitted()
        if self._fit is None:
            raise GraphRegError("A loaded model has no record of its folds; call fit again.")
        return self._fit

    def _check_fitted(self) -> None:
        if not hasattr(self, "method_"):
            raise GraphRegError("The model is untrained; call fit first, or GraphClassifier.load.")


def _as_bytes(table: pd.DataFrame) -> torch.Tensor:
    """Parquet in a tensor. Ids of several types, as NetworkX allows, become text."""
    table = table.astype({"id": str}) if table.id.dtype == object else table
    return torch.frombuffer(bytearray(table.to_parquet()), dtype=torch.uint8)
