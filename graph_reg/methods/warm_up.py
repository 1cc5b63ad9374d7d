"""Plain supervised epochs before a method's own training sets in."""

import math
import warnings
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import Timer

from graph_reg.callbacks.protocol import callbacks_of, is_trial
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.training import planned_epochs

FULL_WARMUP_EPOCHS = 100
# The most of a run, in epochs, steps or time, that the default warm-up takes.
_WARMUP_PARTS = 3


class WarmUpMethod(NodeClassifier):
    """A method that begins as `Supervised` does.

    Args:
        warmup_epochs: Epochs of plain supervised training that come first. By default 100, or a
            third of a run that is shorter than 300.
        fallback: Whether validation may fall back on an epoch from the warm-up or the ramp. If not,
            it chooses among those in which the regularizer has its full weight.
    """

    ramp_epochs = 0

    def __init__(
        self, warmup_epochs: int | None = None, fallback: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if warmup_epochs is not None:
            check_range("warmup_epochs", warmup_epochs, 0)
        self.warmup_epochs = warmup_epochs
        self.fallback = fallback

    def set_warmup(self, epochs: int | None) -> None:
        self.warmup_epochs = self.hparams["warmup_epochs"] = epochs

    @property
    def regularized_from(self) -> int:
        return self.warmup_epochs or 0

    @property
    def kept_from(self) -> int:
        return 0 if self.fallback else self.regularized_from + max(0, self.ramp_epochs - 1)

    @property
    def epochs_since_warmup(self) -> int:
        """0 in the first epoch after the warm-up, and negative during it."""
        return self.current_epoch - (self.warmup_epochs or 0)

    def configure_callbacks(self) -> list[Callback]:
        guard = [] if callbacks_of(self.trainer, WarmUpGuard) else [WarmUpGuard()]
        return [*guard, *super().configure_callbacks()]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        if self.warmup_epochs is None:
            self.set_warmup(checkpoint["hyper_parameters"].get("warmup_epochs"))


class WarmUpGuard(Callback):
    """Fits the warm-up into the run, and lets `EarlyStopping` begin to count only after it."""

    def __init__(self) -> None:
        self._planned = math.inf
        self._ramp_epochs = 0
        self._may_shorten = False

    def on_fit_start(self, trainer: Trainer, method: WarmUpMethod) -> None:
        if not isinstance(method, WarmUpMethod):  # The Trainer has served another method before.
            self._may_shorten = False
            return
        self._planned, self._ramp_epochs = planned_epochs(trainer), method.ramp_epochs
        self._may_shorten = method.warmup_epochs is None
        if method.warmup_epochs is None:
            method.set_warmup(int(min(FULL_WARMUP_EPOCHS, self._planned / _WARMUP_PARTS)))
        if method.regularized_from >= max(1, self._planned) and not is_trial(trainer):
            raise GraphRegError(
                f"The run ends after {self._planned} epochs, and {type(method).__name__} sets in "
                f"only after {method.regularized_from}; lower warmup_epochs, or raise max_epochs "
                "or max_steps."
            )

    def on_train_batch_end(
        self, trainer: Trainer, method: WarmUpMethod, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        start = method.regularized_from
        # The regularizer may raise the loss while it fades in, so that has up to half of the rest.
        grace = min(self._ramp_epochs, (self._planned - start) / 2)
        if start and trainer.current_epoch <= start + grace:
            for stopping in trainer.early_stopping_callbacks:
                stopping.wait_count = 0
                stopping.best_score = torch.tensor(
                    math.inf if stopping.mode == "min" else -math.inf
                )

    def on_train_epoch_start(self, trainer: Trainer, method: WarmUpMethod) -> None:
        if not self._may_shorten or method.epochs_since_warmup >= 0:
            return
        for timer in callbacks_of(trainer, Timer):
            elapsed, remaining = timer.time_elapsed(), timer.time_remaining()
            is_due = remaining is not None and elapsed * _WARMUP_PARTS >= elapsed + remaining
            if trainer.strategy.broadcast(is_due):
                method.set_warmup(trainer.current_epoch)

    def on_train_end(self, trainer: Trainer, method: WarmUpMethod) -> None:
        start = method.regularized_from
        if 0 < trainer.current_epoch <= start and not is_trial(trainer):
            warnings.warn(
                f"The run was stopped before {type(method).__name__} set in, in epoch {start}, so "
                "it trained as Supervised does; lower warmup_epochs.",
                stacklevel=1,
            )
