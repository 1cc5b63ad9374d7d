"""Giving a regularizer its turn after the warm-up, however the Trainer would end the run."""

import math
import warnings
from typing import TYPE_CHECKING, Any, cast

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Timer

from graph_reg.callbacks.lookup import callbacks_of, data_of
from graph_reg.core.errors import GraphRegError

if TYPE_CHECKING:
    from graph_reg.methods.warm_up import WarmUpMethod

FULL_WARMUP_EPOCHS = 100
# The most of a run, in epochs, steps or time, that the default warm-up takes.
_WARMUP_PARTS = 3


def planned_epochs(trainer: Trainer) -> float:
    """How many epochs `max_epochs` and `max_steps` allow."""
    epochs = math.inf if trainer.max_epochs in (None, -1) else trainer.max_epochs or 0
    if trainer.max_steps < 0:
        return epochs
    batches, limit = len(data_of(trainer).train_dataloader()), trainer.limit_train_batches
    batches = min(batches, limit) if isinstance(limit, int) else int(batches * limit)
    steps = math.ceil(batches / trainer.accumulate_grad_batches)
    return min(epochs, math.ceil(trainer.max_steps / max(1, steps)))


class WarmUpGuard(Callback):
    """Fits the warm-up into the run, and lets `EarlyStopping` begin to count only after it."""

    def __init__(self) -> None:
        self._planned = math.inf
        self._may_shorten = False

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        if not hasattr(module, "set_warmup"):  # The Trainer has served another method before.
            return
        method, self._planned = cast("WarmUpMethod", module), planned_epochs(trainer)
        self._may_shorten = method.warmup_epochs is None
        if method.warmup_epochs is None:
            method.set_warmup(int(min(FULL_WARMUP_EPOCHS, self._planned / _WARMUP_PARTS)))
        if method.regularized_from >= max(1, self._planned) and not trainer.fast_dev_run:  # type: ignore[attr-defined]
            raise GraphRegError(
                f"The run ends after {self._planned} epochs, and {type(method).__name__} sets in "
                f"only after {method.regularized_from}; lower warmup_epochs, or raise max_epochs "
                "or max_steps."
            )

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        method = cast("WarmUpMethod", module)
        start = method.regularized_from
        # The regularizer may raise the loss while it fades in, so that has up to half of the rest.
        if start and trainer.current_epoch <= start + min(
            method.ramp_epochs, (self._planned - start) / 2
        ):
            for stopping in trainer.early_stopping_callbacks:
                stopping.wait_count = 0
                stopping.best_score = torch.tensor(
                    math.inf if stopping.mode == "min" else -math.inf
                )

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        method = cast("WarmUpMethod", module)
        if not self._may_shorten or method.epochs_since_warmup >= 0:
            return
        for timer in callbacks_of(trainer, Timer):
            elapsed, remaining = timer.time_elapsed(), timer.time_remaining()
            is_due = remaining is not None and elapsed * _WARMUP_PARTS >= elapsed + remaining
            if trainer.strategy.broadcast(is_due):
                method.set_warmup(trainer.current_epoch)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        start = cast("WarmUpMethod", module).regularized_from
        if 0 < trainer.current_epoch <= start and not trainer.fast_dev_run:  # type: ignore[attr-defined]
            warnings.warn(
                f"The run was stopped before {type(module).__name__} set in, in epoch {start}, so "
                "it trained as Supervised does; lower warmup_epochs.",
                stacklevel=1,
            )
