"""A run's scores beside those of models that anyone could fit in a moment."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities import rank_zero_info

from graph_reg.backbones.modes import evaluating
from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.lookup import callback_of, data_of, method_of
from graph_reg.callbacks.result import RunResult
from graph_reg.callbacks.verdict import describe
from graph_reg.ensemble import Task
from graph_reg.ensemble.findings import baselines_for
from graph_reg.graph import Labels
from graph_reg.metrics.scores import overall_scores


class Baselines(Callback):
    """Scores the majority class, own columns only and label propagation on the run's own split.

    It adds them to the result, with the classes that the method gives to no unlabelled node.
    """

    def __init__(self) -> None:
        self._never_predicted: list[str] = []

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        data, method = data_of(trainer), method_of(trainer)
        batch = data.evaluation_batch().to(module.device)
        with torch.no_grad(), evaluating(module), callback_of(trainer, BestEpoch).in_place(module):
            predictions = method.evaluate(batch).argmax(dim=1).cpu()
        is_open = torch.tensor(data.needs_prediction).index_fill(0, _read(trainer).nodes, False)
        found = predictions[is_open if is_open.any() else slice(None)]
        counts = found.bincount(minlength=data.num_classes)
        self._never_predicted = [n for n, c in zip(data.class_names, counts, strict=True) if not c]

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        run, held_out = callback_of(trainer, RunResult), data_of(trainer).val_labels
        added: dict[str, Any] = {"never_predicted": self._never_predicted}
        if "baselines" not in run.result and "val_acc" in run.result:
            added["baselines"] = {"val": _scores(trainer, held_out)}
        run.add(trainer, added)
        rank_zero_info(describe(run.result))

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        run = callback_of(trainer, RunResult)
        if run.is_tested(trainer):
            found = {"test": _scores(trainer, data_of(trainer).test_labels)}
            run.add(trainer, {"baselines": run.result.get("baselines", {}) | found})


def _read(trainer: Trainer) -> Labels:
    data = data_of(trainer)
    return data.seen_labels if method_of(trainer).cross_validates else data.train_labels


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
