"""Each epoch's recorded values, kept in memory and sent to the loggers."""

import math
import time
from collections import defaultdict
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from graph_reg.callbacks.lookup import method_of
from graph_reg.callbacks.tensorboard import log_scalars
from graph_reg.core.errors import NonFiniteLoss


class History(Callback):
    """Collects what the module records, and stops a run whose loss is not finite.

    Writing every epoch would cost as much as training a small graph, so the loggers get the values
    in bursts. A resumed run's log starts with the epochs before the break.

    Args:
        every_seconds: The time between bursts.

    Example:
        >>> trainer = Trainer(callbacks=[History(every_seconds=10)])
    """

    def __init__(self, every_seconds: float = 2.0) -> None:
        self.every_seconds = every_seconds
        self.epochs: dict[int, dict[str, float]] = {}
        self._unlogged: list[int] = []
        self._logged_at = -math.inf

    def curve(self, name: str) -> dict[int, float]:
        """A value by epoch."""
        return {epoch: values[name] for epoch, values in self.epochs.items() if name in values}

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        method_of(trainer).recorded.clear()  # A search for the learning rate may have come first.

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        epoch = trainer.current_epoch
        recorded = method_of(trainer).recorded
        values = {name: sum(map(float, steps)) / len(steps) for name, steps in recorded.items()}
        recorded.clear()
        for name, value in values.items():
            if "loss" in name and not math.isfinite(value):
                raise NonFiniteLoss(
                    f"{name} is {value} in epoch {epoch}; lower lr or that term's weight, "
                    "and leave the data's scaling at auto."
                )
        self.epochs[epoch] = values
        self._unlogged.append(epoch)
        if time.monotonic() - self._logged_at >= self.every_seconds:
            self._log(trainer)

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._log(trainer)

    def on_exception(
        self, trainer: Trainer, module: LightningModule, exception: BaseException
    ) -> None:
        self._log(trainer)

    def _log(self, trainer: Trainer) -> None:
        for logger in trainer.loggers if trainer.is_global_zero else ():
            log_scalars(logger, {epoch: self.epochs[epoch] for epoch in self._unlogged})
        self._unlogged.clear()
        self._logged_at = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        # As tensors, which save and load far faster than thousands of floats.
        names = {name for values in self.epochs.values() for name in values}
        return {
            name: torch.tensor(list(self.curve(name).items()), dtype=torch.float64)
            for name in sorted(names)
        }

    def on_load_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if trainer.state.fn == "fit":
            self.read(checkpoint)

    def read(self, checkpoint: dict[str, Any]) -> None:
        """Take over the history that a checkpoint holds."""
        epochs: defaultdict[int, dict[str, float]] = defaultdict(dict)
        for name, curve in checkpoint["callbacks"].get(self.state_key, {}).items():
            for epoch, value in curve.tolist():
                epochs[int(epoch)][name] = value
        self.epochs = dict(sorted(epochs.items()))
        self._unlogged = list(self.epochs)
