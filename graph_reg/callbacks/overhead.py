"""What a run spends beside its arithmetic. On a small graph that would be most of an epoch."""

import time

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar

from graph_reg.callbacks.lookup import callbacks_of

_REDRAW_SECONDS = 0.1
_LOOPS = "train_epoch", "train_batch", "validation", "validation_epoch", "validation_batch"
_HOOKS_OF_AN_EPOCH = [
    *(f"on_{loop}_{edge}" for loop in _LOOPS for edge in ("start", "end")),
    *("on_before_zero_grad", "on_before_backward", "on_after_backward", "on_before_optimizer_step"),
]


def skip_idle_hooks(trainer: Trainer) -> None:
    """Lightning profiles every hook of every callback, but not one that is None."""
    for callback in callbacks_of(trainer, Callback):
        kind = type(callback)
        for hook in _HOOKS_OF_AN_EPOCH if kind.__module__.startswith("graph_reg.") else ():
            if getattr(kind, hook) is getattr(Callback, hook):
                vars(callback).setdefault(hook, None)


class FewerRedraws(Callback):
    """Lets Lightning's own progress bar skip epochs that follow faster than anyone could read.

    It would redraw ten times in each, and open a new bar to validate.
    """

    def __init__(self) -> None:
        self._drawn_at = 0.0
        self._paused: TQDMProgressBar | None = None

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._drawn_at = time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        bar = trainer.progress_bar_callback
        is_last = trainer.current_epoch + 2 == trainer.max_epochs
        if is_last or time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._drawn_at = time.monotonic()
            self._resume()
        elif type(bar) is TQDMProgressBar and bar.is_enabled:
            self._paused, bar.train_progress_bar.disable = bar, True
            bar.disable()

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        if bar := self._paused:  # It has missed its own end.
            self._resume()
            bar.train_progress_bar.n = bar.train_progress_bar.total or 0
            bar.train_progress_bar.set_description(f"Epoch {trainer.current_epoch - 1}")
            bar.on_train_end(trainer, module)

    def on_exception(
        self, trainer: Trainer, module: LightningModule, exception: BaseException
    ) -> None:
        self._resume()

    def _resume(self) -> None:
        if self._paused:
            self._paused.enable()
            self._paused.train_progress_bar.disable = False
        self._paused = None
