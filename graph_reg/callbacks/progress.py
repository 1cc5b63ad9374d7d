"""One progress bar for a whole run."""

from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from tqdm.auto import tqdm

from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.lookup import callback_of, method_of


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

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._bar = tqdm(
            desc=type(module).__name__,
            total=None if trainer.max_epochs == -1 else trainer.max_epochs,
            initial=trainer.current_epoch,
            unit="epoch",
            mininterval=0.25,
            disable=not self._enabled or method_of(trainer).cross_validates,
        )

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        assert self._bar is not None
        best = callback_of(trainer, BestEpoch)
        if best.epoch is not None:
            text = f"best: epoch {best.epoch}, val acc {best.scores['val/acc']:.1%}"
            self._bar.set_postfix_str(text, refresh=False)
        self._bar.update()

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._close()

    def on_exception(
        self, trainer: Trainer, module: LightningModule, exception: BaseException
    ) -> None:
        self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
