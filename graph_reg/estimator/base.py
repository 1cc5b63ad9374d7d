"""Fitting, applying, saving and loading a method, whatever it predicts."""

import copy
import io
import threading
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from torch import Tensor

from graph_reg.callbacks import EpochProgress
from graph_reg.callbacks.checkpoints import best_checkpoint
from graph_reg.callbacks.keeper import RunKeeper
from graph_reg.callbacks.record import RunRecord
from graph_reg.core.arguments import accepted_part
from graph_reg.core.checkpoint import header, read_checkpoint, write_checkpoint
from graph_reg.core.devices import usable_device
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.files import local_path, write_atomically
from graph_reg.core.seeding import own_randomness
from graph_reg.core.terminal import say
from graph_reg.data import TableDataModule, inputs
from graph_reg.data.new_rows import RowReader
from graph_reg.experiments.run import model_class
from graph_reg.graph import HOST, Labels
from graph_reg.insight import report
from graph_reg.insight.explanation import Explanation, explain
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.newcomers import new_predictions
from graph_reg.insight.outputs import predictions_of, suspect_labels
from graph_reg.insight.scoring import judgement, scores_on_test
from graph_reg.insight.suggestion import suggestions
from graph_reg.insight.verdict import describe, on_new_labels
from graph_reg.methods import Method, NodeClassifier
from graph_reg.methods.base import use_optimization
from graph_reg.methods.training import train, trainer_place
from graph_reg.tables.cells import holds_sequences
from graph_reg.tables.labels import USUAL_LABEL
from graph_reg.tables.options import ALL_TASKS, Sources
from graph_reg.tables.output_files import check_replaceable, to_parquet

# Reading tables and running a model borrow global state, such as the warning filters.
_APPLYING = threading.RLock()
_OF_METHOD = "method__"
_EPOCHS = 300


class _NotFitted(GraphRegError, NotFittedError):
    pass


class GraphEstimator(BaseEstimator):
    """What `GraphClassifier` and `GraphRegressor` share. It takes any kind of label."""

    _tasks: tuple[str, ...] = ALL_TASKS
    _held: Any = None

    def __init__(
        self,
        method: str | type[Method] | Method = "Auto",
        *,
        seed: int = 0,
        max_epochs: int = _EPOCHS,
        verbose: bool = True,
        device: str = "auto",
    ) -> None:
        self.method = method
        self.seed = seed
        self.max_epochs = max_epochs
        self.verbose = verbose
        self.device = device

    def fit(self, nodes: Any, edges: Any = None, label: Any = None, **settings: Any) -> Self:
        """Learn from the labels that there are.

        Args:
            nodes: A table of pandas, polars or Arrow, an array, a file or a list of those; a
                NetworkX graph; or a PyG graph.
            edges: With node tables, the edge list or several, an array of pairs of ids, or a square
                matrix. Without edges, the labels may come here, as in scikit-learn's `fit(X, y)`.
            label: The column or the node attribute to predict, or a Series or an array of labels.
                PyG's is always `y`.
            settings: Further ones of `TableDataModule` or, for PyG, of `GraphDataModule`.
        """
        device = usable_device(self.device)
        with own_randomness(device=device):
            method, run = self._new_method(), RunRecord(may_compare=False)
            settings = self._with_task(settings)
            data = inputs.for_training(nodes, edges, label, settings, method.cross_validates)
            data.setup("fit")
            self._check_task(data.task)
            callbacks = [RunKeeper(run), *([EpochProgress()] if self.verbose else [])]
            shown = {"callbacks": callbacks, "enable_progress_bar": self.verbose}
            train(method, data, None, max_epochs=self.max_epochs, **shown | trainer_place(device))
            checkpoint = best_checkpoint(method.trainer)
            method.trainer = data.trainer = None
            model = self._placed(method).fitted_on(data)
            self.result_ = run.result | scores_on_test(model)
            for stage in "val", "test":
                self.result_ |= judgement(model, self.result_, stage)
        self.method_, self.classes_ = method, pd.Series(data.class_values).to_numpy()
        self._checkpoint = checkpoint | {"result": self.result_}
        self._model: FittedModel | None = model
        self._held = None
        self._predictions: pd.DataFrame | None = predictions_of(model, every_node=True)
        if self.verbose:
            say(describe(self.result_))
        return self

    def predict(self, nodes: Any = None, edges: Any = None, **settings: Any) -> np.ndarray:
        """A label for each node, of shape (nodes,), in the node table's order.

        Without arguments it is for the data of `fit`. A node of a type that cannot have the label
        gets None or NaN, and one that was given a label keeps it, unless it is a test node. With
        tags, each label is a list.
        """
        self._check_is_no_ranking()
        found = self.predict_table(nodes, edges, **settings).prediction
        has_nones = found.hasnans and found.dtype != float
        return found.to_numpy(object, na_value=None) if has_nones else np.asarray(found)

    def predict_table(self, nodes: Any = None, edges: Any = None, **settings: Any) -> pd.DataFrame:
        """The predictions with the ids, in the columns of `predictions.csv`."""
        self._check_fitted()
        if nodes is None and edges is None and not settings and self._predictions is not None:
            return self._predictions.copy()
        model = self.applied_to(nodes, edges, settings)
        name, reads_labels = type(self.method_).__name__, self.method_.reads_labels
        if self.verbose and (lines := on_new_labels(model.data, name, reads_labels)):
            say(*lines)
        return predictions_of(model, every_node=True)

    def hold(self, nodes: Any = None, edges: Any = None, **settings: Any) -> Self:
        """Read the graph that `predict_new` adds rows to. By default it is that of `fit`."""
        model = self.applied_to(nodes, edges, settings)
        if not isinstance(model.data, TableDataModule) or self.method_.transductive:
            raise GraphRegError(
                "New rows need a model of tables that is not bound to its nodes; give predict the "
                "whole graph."
            )
        self._held = model, RowReader(model.data)
        return self

    def predict_new(self, nodes: Any, edges: Any = None, features: Any = None) -> pd.DataFrame:
        """Predict for a few new rows, whose `edges` may name nodes of the graph that it holds.

        It returns a table like that of `predict_table`. The rows do not stay in the graph.
        """
        self._check_fitted()
        with _APPLYING:
            model, reader = self._held or self.hold()._held
            return new_predictions(model, reader.read(Sources(nodes, edges, features)))

    def suggest(
        self, nodes: Any = None, edges: Any = None, *, count: int = 20, **settings: Any
    ) -> pd.DataFrame:
        """The nodes most worth labelling, best first. Filled in, it is one of `label_files`.

        It needs no label and no `fit`. After `fit`, it follows the model's doubts.
        """
        if hasattr(self, "method_"):
            model = self.applied_to(nodes, edges, settings)
            return suggestions(model.data, count, model.target.doubts(model.logits), self.seed)
        return suggestions(
            inputs.for_suggesting(nodes, edges, self._with_task(settings)), count, None, self.seed
        )

    def explain(
        self,
        node: Any,
        nodes: Any = None,
        edges: Any = None,
        *,
        of_class: Any = None,
        **settings: Any,
    ) -> Explanation:
        """Why the node with this id gets its class, or what speaks for `of_class`. Print it."""
        with _APPLYING, own_randomness():
            return explain(self.applied_to(nodes, edges, settings), node, of_class)

    def suspect_labels(self) -> pd.DataFrame:
        """The given labels that Auto doubts, most suspect first."""
        model = self._model_of_fit()
        if model.cross_validated is None:
            raise GraphRegError("Only Auto checks every label; fit that.")
        return suspect_labels(model, model.cross_validated)

    def report(self, path: str | Path) -> None:
        """Write one page about the fit, as HTML."""
        model = self._model_of_fit()
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise GraphRegError(f"Cannot write {path}; name an .html file.")
        with _APPLYING, own_randomness():
            write_atomically(path, report.render(model, self.result_, report.advise(model)))

    def save(self, path: str | Path) -> None:
        """Write a checkpoint that holds no pickle. `graph-reg predict` takes it too."""
        self._check_fitted()
        own = {} if self._predictions is None else {"predictions": _as_bytes(self._predictions)}
        path, state = local_path(path, "The path"), self.method_.data_state
        roles = state["schema"]["layout"]["roles"] if "schema" in state else {}
        label = next((name for name in roles if roles[name] == "label"), USUAL_LABEL)
        check_replaceable(path, map(Path, state.get("files", ())), label)
        write_checkpoint(self._checkpoint | own, path)

    @classmethod
    def load(cls, path: str | Path, **arguments: Any) -> Self:
        """From what `save` wrote, or from a run's `best.ckpt`. `arguments` go to the method.

        Its parameters are those of that run, so `fit` trains the same method anew.
        """
        checkpoint = read_checkpoint(path)
        saved = header(checkpoint)
        kind, in_effect = (
            model_class({"model": saved["model_class"]}),
            checkpoint["hyper_parameters"],
        )
        given = in_effect | dict.fromkeys(saved["left_open"])
        with own_randomness():
            untrained = _built(kind, given, copy.deepcopy(arguments), saved["optimization"])
            method = _built(kind, in_effect, arguments, saved["optimization"])
            method.on_load_checkpoint(checkpoint)
            method.load_state_dict(checkpoint["state_dict"])
        cls._check_task(method.predicts.task)
        limits = saved["trainer"]["max_epochs"], saved["trainer"].get("max_steps")
        epochs = min((limit for limit in limits if limit and limit > 0), default=_EPOCHS)
        model = cls(untrained, seed=saved["seed"], max_epochs=epochs)
        state, stored = saved["data_state"], checkpoint.get("predictions")
        classes = state["schema"]["class_values"] if "schema" in state else state["class_ids"]
        model.method_, model.classes_ = method.eval(), pd.Series(classes).to_numpy()
        model.result_, model._checkpoint = checkpoint.get("result", {}), checkpoint
        model._predictions = None if stored is None else _from_bytes(stored)
        model._model = None
        return model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments and, if `deep`, the method's as `method__<name>`."""
        of_method = _arguments_of(self._untrained()) if deep else {}
        return super().get_params(deep=False) | {_OF_METHOD + n: v for n, v in of_method.items()}

    def set_params(self, **params: Any) -> Self:
        """Set any of those. A module that was given as `method` is replaced, not changed."""
        own = {name: value for name, value in params.items() if not name.startswith(_OF_METHOD)}
        super().set_params(**own)
        if changes := {n.removeprefix(_OF_METHOD): params[n] for n in params if n not in own}:
            method = self._untrained()
            kind, arguments = type(method), _arguments_of(method)
            if unknown := [name for name in changes if name not in arguments]:
                raise GraphRegError(
                    f"{kind.__name__} has no setting {unknown[0]}; choose among "
                    f"{', '.join(arguments)}."
                )
            with own_randomness():
                self.method = _built(kind, arguments, changes, method.optimization)
        return self

    def _with_task(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {"task": self._tasks[0]} | settings if len(self._tasks) == 1 else settings

    @classmethod
    def _check_task(cls, task: str) -> None:
        if task not in cls._tasks:
            other = "GraphRegressor" if task == "number" else "GraphClassifier"
            raise GraphRegError(f"The task is {task}; use {other}, or set task if that is wrong.")

    def _held_out(
        self, nodes: Any, edges: Any, y: Any, sample_weight: Any, settings: dict[str, Any]
    ) -> tuple[FittedModel, Labels, Tensor | None]:
        """The model on the data, the labels to score it on, and their weights with a mean of 1."""
        self._check_fitted()
        if y is None and inputs.is_y(edges, self.method_.predicts.task):
            edges, y = None, edges
        model = self.applied_to(nodes, edges, settings, "test" if y is None else "predict", y)
        labels = (
            model.data.evaluation_batch("test").held_out
            if y is None
            else inputs.read_y(model.data, y)
        )
        if sample_weight is None:
            return model, labels, None
        weights = torch.tensor(np.asarray(sample_weight), dtype=torch.float32)[labels.nodes]
        return model, labels, weights / weights.mean()

    def _untrained(self) -> Method:
        if isinstance(self.method, Method):
            return self.method
        with own_randomness():
            return model_class({"model": self.method})()

    def _new_method(self) -> Method:
        method = copy.deepcopy(self._untrained())
        method.seed = check_range("seed", self.seed, 0, 2**32 - 1)
        return method

    def applied_to(
        self,
        nodes: Any,
        edges: Any,
        settings: dict[str, Any],
        stage: str = "predict",
        y: Any = None,
    ) -> FittedModel:
        """The model on other data, or on that of `fit`. It reads no new label that `y` scores."""
        self._check_fitted()
        if nodes is None and edges is None and not settings and self._model is not None:
            return self._model
        trained = self._checkpoint["datamodule_hyper_parameters"]
        with _APPLYING, own_randomness():
            data = inputs.for_predicting(nodes, edges, settings, trained)
            data.setup(stage)
            data.restore(self.method_.data_state, stage)
            if y is not None:
                data.use_new_labels(inputs.read_y(data, y).nodes)
            self.method_.adapt_to(data)
            return self._placed(self.method_).fitted_on(data)

    def _placed(self, method: Method) -> Method:
        """Unless a GPU is asked for, a trained model stays where any machine can unpickle it."""
        return method.to(HOST if self.device == "auto" else usable_device(self.device))

    def _model_of_fit(self) -> FittedModel:
        self._check_fitted()
        if self._model is None:
            raise GraphRegError("A loaded model has no record of its folds; call fit again.")
        return self._model

    def _check_is_no_ranking(self) -> None:
        self._check_fitted()
        if self.method_.predicts.task == "ranking":
            raise GraphRegError(
                "Labels of one class give a ranking, and no classes or probabilities; call "
                "predict_table for each node's rank and score."
            )

    def _check_fitted(self) -> None:
        if not hasattr(self, "method_"):
            raise _NotFitted("The model is untrained; call fit first, or GraphClassifier.load.")


def _arguments_of(method: Method) -> dict[str, Any]:
    """Those that the module and its parents were made with."""
    backbone = {"backbone": method.recipe.source} if isinstance(method, NodeClassifier) else {}
    return dict(method.hparams_initial) | backbone


def _built(
    kind: type[Method], saved: dict[str, Any], changes: dict[str, Any], optimization: dict[str, Any]
) -> Method:
    try:
        method = kind(**saved | changes)
    except TypeError:  # A subclass may fix some of its parent's settings, and so not take them.
        method = kind(**accepted_part(kind, saved) | changes)
    use_optimization(method, optimization)
    return method


def _as_bytes(table: pd.DataFrame) -> torch.Tensor:
    return torch.frombuffer(bytearray(to_parquet(table)), dtype=torch.uint8)


def _from_bytes(stored: Tensor) -> pd.DataFrame:
    table = pd.read_parquet(io.BytesIO(stored.numpy().tobytes()))
    lists = [name for name in table if holds_sequences(table[name])]
    return table.assign(**{n: table[n].map(np.ndarray.tolist, na_action="ignore") for n in lists})
