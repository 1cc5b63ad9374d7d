"""A run's scores beside those of models that anyone could fit in a moment."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities import rank_zero_info
from torch import Tensor

from graph_reg.backbones.base import evaluating
from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.lookup import callback_of, data_of, method_of
from graph_reg.callbacks.result import RunResult
from graph_reg.ensemble import Task
from graph_reg.ensemble.findings import baselines_for
from graph_reg.graph import Labels
from graph_reg.insight.verdict import describe
from graph_reg.metrics.scores import overall_scores


class Baselines(Callback):
    """Scores the majority class, own columns only and label propagation on the run's own split.

    It adds them to the result, with the classes that the method gives to no unlabelled node.
    """

    def __init__(self) -> None:
        self.logits: Tensor | None = None
        """Every node's, calibrated, from the best epoch."""

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        best, batch = callback_of(trainer, BestEpoch), data_of(trainer).evaluation_batch()
        with torch.no_grad(), evaluating(module), best.in_place(module):
            logits = method_of(trainer).evaluate(batch.to(module.device)).cpu()
        self.logits = logits / best.calibration.values["temperature"]

    def counts(self, trainer: Trainer) -> list[int]:
        """How often each class is predicted for a node that the method did not train on."""
        assert self.logits is not None
        data = data_of(trainer)
        is_open = torch.tensor(data.needs_prediction).index_fill(0, _read(trainer).nodes, False)
        found = self.logits.argmax(dim=1)[is_open if is_open.any() else data.needs_prediction]
        return found.bincount(minlength=data.num_classes).tolist()

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.logits is None:  # It was resumed after its last epoch.
            return
        run, data = callback_of(trainer, RunResult), data_of(trainer)
        counts = zip(data.class_names, self.counts(trainer), strict=True)
        added: dict[str, Any] = {"never_predicted": [name for name, n in counts if n == 0]}
        added["chosen_labels"] = data.has_chosen_labels
        if "baselines" not in run.result and "val_acc" in run.result:
            added["baselines"] = {"val": _scores(trainer, data.val_labels)}
        run.add(trainer, added)
        rank_zero_info(describe(run.result))

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        run = callback_of(trainer, RunResult)
        if run.is_tested(trainer):
            found = {"test": _scores(trainer, data_of(trainer).test_labels)}
            run.add(trainer, {"baselines": run.result.get("baselines", {}) | found})


def _read(trainer: Trainer) -> Labels:
    return method_of(trainer).read_labels(data_of(trainer))


def _scores(trainer: Trainer, held_out: Labels) -> dict[str, dict[str, float]]:
    data, labels = data_of(trainer), _read(trainer)
    task = Task.of(data)
    return {
        each.title: overall_scores(
            each.logits(task, labels, each.fit(task, labels), held_out.nodes),
            held_out.classes,
            data.class_names,
        )
        for each in baselines_for(task)
    }
