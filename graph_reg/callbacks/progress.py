"""Progress bars that cost little beside epochs of a few milliseconds."""

import time
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ProgressBar, TQDMProgressBar
from tqdm.auto import tqdm

from graph_reg.callbacks.keeper import run_of
from graph_reg.callbacks.protocol import Module
from graph_reg.metrics.scores import formatted

_REDRAW_SECONDS = 0.1


class EpochProgress(ProgressBar):
    """A bar over the epochs, with the validation accuracy of the best one so far.

    Example:
        >>> trainer = Trainer(callbacks=[EpochProgress()])
    """

    def __init__(self, enabled: bool = True) -> None:
        super().__init__()
        self._enabled = enabled
        self._bar: tqdm | None = None

    def enable(self) -> None:
        self._enabled = True

    def disable(self) -> None:
        self._enabled = False

    @property
    def is_enabled(self) -> bool:
        return self._enabled

    def print(self, *args: Any, **kwargs: Any) -> None:
        tqdm.write(kwargs.get("sep", " ").join(map(str, args)))

    def on_train_start(self, trainer: Trainer, module: Module) -> None:
        self._bar = tqdm(
            desc=type(module).__name__,
            total=None if trainer.max_epochs == -1 else trainer.max_epochs,
            initial=trainer.current_epoch,
            unit="epoch",
            mininterval=0.25,
            disable=not self._enabled or not trainer.optimizers,  # Then there is only one step.
        )

    def on_train_epoch_end(self, trainer: Trainer, module: Module) -> None:
        assert self._bar is not None
        best = run_of(trainer).best
        if best.epoch is not None:
            score = module.predicts.epoch_score
            value = formatted(score, best.scores[f"val/{score}"])
            text = f"best: epoch {best.epoch}, val {score} {value}"
            self._bar.set_postfix_str(text, refresh=False)
        self._bar.update()

    def on_train_end(self, trainer: Trainer, module: Module) -> None:
        self._close()

    def on_exception(self, trainer: Trainer, module: Module, exception: BaseException) -> None:
        self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


class FewerRedraws(Callback):
    """Lets Lightning's own progress bar skip epochs that follow faster than anyone could read.

    It would redraw ten times in each, and open a new bar to validate.
    """

    def __init__(self) -> None:
        self._drawn_at = 0.0
        self._paused: TQDMProgressBar | None = None

    def on_train_start(self, trainer: Trainer, module: Module) -> None:
        self._drawn_at = time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, module: Module) -> None:
        bar = trainer.progress_bar_callback
        is_last = trainer.current_epoch + 2 == trainer.max_epochs
        if is_last or time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._drawn_at = time.monotonic()
            self._resume()
        elif type(bar) is TQDMProgressBar and bar.is_enabled:
            self._paused, bar.train_progress_bar.disable = bar, True
            bar.disable()

    def on_train_end(self, trainer: Trainer, module: Module) -> None:
        if bar := self._paused:  # It has missed its own end.
            self._resume()
            bar.train_progress_bar.n = bar.train_progress_bar.total or 0
            bar.train_progress_bar.set_description(f"Epoch {trainer.current_epoch - 1}")
            bar.on_train_end(trainer, module)

    def on_exception(self, trainer: Trainer, module: Module, exception: BaseException) -> None:
        self._resume()

    def _resume(self) -> None:
        if self._paused:
            self._paused.enable()
            self._paused.train_progress_bar.disable = False
        self._paused = None
