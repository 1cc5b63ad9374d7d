"""Choosing the epoch, on validation scores alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import StochasticWeightAveraging
from torch import Tensor

from graph_reg.backbones.base import evaluating
from graph_reg.callbacks.lookup import callbacks_of, data_of, method_of
from graph_reg.metrics.calibration import TemperatureScaling


class BestEpoch(Callback):
    """Keeps the weights of the best epoch, and gives them back to the module when `fit` ends.

    The module's `monitor` decides; ties go to the lower validation loss, then the earlier epoch.
    If `StochasticWeightAveraging` has run to its end, its average is kept instead. Without
    validation, `epoch` stays None and the last weights are kept.

    Example:
        >>> trainer = Trainer(callbacks=[BestEpoch()])
    """

    def __init__(self) -> None:
        self.epoch: int | None = None
        self.scores: dict[str, float] = {}
        self.weights: dict[str, Tensor] | None = None
        self.calibration = TemperatureScaling()

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking or outputs is None:
            return
        method, scores = method_of(trainer), _floats(outputs)
        if self.epoch is None or _rank(scores, method.monitor) > _rank(self.scores, method.monitor):
            self.epoch, self.scores = trainer.current_epoch, scores
            self.weights, self.calibration = _weights(module), method.calibration

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        for averaging in callbacks_of(trainer, StochasticWeightAveraging):
            has_ended = trainer.current_epoch > averaging.swa_end or trainer.max_epochs == -1
            if has_ended and self.epoch is not None:
                self.epoch, self.weights = trainer.current_epoch - 1, _weights(module)
                self.scores, self.calibration = _validate(trainer)
        if self.epoch is None:
            self.weights = _weights(module)
        else:
            self.scores = self.scores_now(trainer) | self.scores

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.weights is not None:
            module.load_state_dict(self.weights)
            method_of(trainer).calibration = self.calibration

    def scores_now(self, trainer: Trainer) -> dict[str, float]:
        """What the best weights score on the Trainer's present data."""
        with self.in_place(trainer.lightning_module):
            return _validate(trainer)[0]

    @contextmanager
    def in_place(self, module: LightningModule) -> Iterator[None]:
        """Give the module the best weights for a while."""
        present = _weights(module)
        module.load_state_dict(self.weights or present)
        yield
        module.load_state_dict(present)

    def state_dict(self) -> dict[str, Any]:
        return {
            "epoch": self.epoch,
            "scores": self.scores,
            "weights": self.weights,
            "calibration": self.calibration.values,
        }

    def on_load_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        # Not in load_state_dict, or testing some earlier epoch would rewrite the run's best.
        state = checkpoint["callbacks"].get(self.state_key)
        if state and trainer.state.fn == "fit":
            self.epoch, self.scores, self.weights = (
                state[name] for name in ("epoch", "scores", "weights")
            )
            self.calibration = TemperatureScaling.from_values(state["calibration"])
            if self.epoch is None:
                self.weights = checkpoint["state_dict"]


def _rank(scores: dict[str, float], monitor: str) -> tuple[float, float]:
    return 0.0 if monitor == "val/loss" else scores[monitor], -scores["val/loss"]


def _floats(scores: dict[str, Tensor]) -> dict[str, float]:
    return {name: float(value) for name, value in scores.items()}


def _weights(module: LightningModule) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in module.state_dict().items()}


def _validate(trainer: Trainer) -> tuple[dict[str, float], TemperatureScaling]:
    method = method_of(trainer)
    batch = data_of(trainer).evaluation_batch("val").to(method.device)
    with torch.no_grad(), evaluating(method):
        scores, calibration = method.validation_scores(batch, each_class=True)
    return _floats(scores), calibration
