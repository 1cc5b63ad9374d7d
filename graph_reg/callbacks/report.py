"""A run's report.html."""

from typing import Any

from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from graph_reg.callbacks.baselines import Baselines
from graph_reg.callbacks.folder import run_folder
from graph_reg.callbacks.lookup import callback_of, data_of, method_of
from graph_reg.callbacks.result import RunResult
from graph_reg.core.files import write_atomically
from graph_reg.insight.importance import column_importance
from graph_reg.insight.report import render
from graph_reg.insight.suggestion import open_nodes, suggestions
from graph_reg.insight.suspects import suspect_labels

_SUGGESTED = 10


class RunReport(Callback):
    """Writes the report when `fit` ends, and again with the scores of a `test` after it."""

    def __init__(self) -> None:
        self._outlook: dict[str, Any] = {}

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._outlook = {}
        self._write(trainer)

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        if callback_of(trainer, RunResult).is_tested(trainer):
            self._write(trainer)

    def _write(self, trainer: Trainer) -> None:
        if trainer.is_global_zero and callback_of(trainer, Baselines).logits is not None:
            write_atomically(run_folder(trainer) / "report.html", self.page(trainer))

    def page(self, trainer: Trainer) -> str:
        """The report on the run of a Trainer that has `Baselines`."""
        data, method = data_of(trainer), method_of(trainer)
        result, logits = callback_of(trainer, RunResult).result, _logits(trainer)
        self._outlook = self._outlook or _outlook(trainer)
        stage = "test" if "test_acc" in result else "val"
        labels = data.test_labels if stage == "test" else data.val_labels
        scored = labels, logits[labels.nodes]
        doubted = method.held_out(data) or scored
        doubts = {"doubts": suspect_labels(data, *doubted), "checked": len(doubted[0])}
        judged = scored if stage == "test" else doubted
        return render(result, data, stage, *judged, self._outlook | doubts)


def _logits(trainer: Trainer) -> Tensor:
    logits = callback_of(trainer, Baselines).logits
    assert logits is not None
    return logits


def _outlook(trainer: Trainer) -> dict[str, Any]:
    """The parts of the report that a test does not change."""
    data, method, logits = data_of(trainer), method_of(trainer), _logits(trainer)
    labels, count = method.read_labels(data), min(_SUGGESTED, open_nodes(data).sum())
    return {
        "counts": callback_of(trainer, Baselines).counts(trainer),
        "importance": column_importance(method.calibrated_logits, data, labels, logits.argmax(1)),
        "suggestions": suggestions(data, count, logits.softmax(1)).iloc[:, :-1] if count else None,
    }
