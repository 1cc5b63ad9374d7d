"""A run's report.html."""

from typing import Any

from lightning import Callback, LightningModule, Trainer

from graph_reg.callbacks.baselines import Baselines
from graph_reg.callbacks.folder import run_folder
from graph_reg.callbacks.lookup import callback_of, data_of, method_of
from graph_reg.callbacks.result import RunResult
from graph_reg.insight.importance import column_importance
from graph_reg.insight.report import render
from graph_reg.insight.suggestion import open_nodes, suggestions
from graph_reg.insight.suspects import suspect_labels
from graph_reg.storage.atomic import write_atomically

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
        result, baselines = callback_of(trainer, RunResult).result, callback_of(trainer, Baselines)
        assert baselines.logits is not None
        if not self._outlook:
            count, probabilities = (
                min(_SUGGESTED, open_nodes(data).sum()),
                baselines.logits.softmax(1),
            )
            self._outlook = {
                "counts": baselines.counts(trainer),
                "importance": column_importance(
                    method.calibrated_logits, data, method.read_labels(data)
                ),
                "suggestions": suggestions(data, count, probabilities).iloc[:, :-1]
                if count
                else None,
            }
        judged = validation = method.held_out(data) or (
            data.val_labels,
            baselines.logits[data.val_labels.nodes],
        )
        stage = "test" if "test_acc" in result else "val"
        if stage == "test":
            judged = data.test_labels, baselines.logits[data.test_labels.nodes]
        doubted = validation if method.cross_validates else judged
        doubts = {"doubts": suspect_labels(data, *doubted), "checked": len(doubted[0])}
        return render(result, data, stage, *judged, self._outlook | doubts)
