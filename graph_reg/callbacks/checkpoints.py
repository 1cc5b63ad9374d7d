"""A run's best.ckpt and last.ckpt."""

import math
import time
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.lookup import callback_of, run_folder
from graph_reg.checkpoint import header


class RunCheckpoints(Checkpoint):
    """Writes `checkpoints/last.ckpt`, which resumes the run, and the best epoch's `best.ckpt`.

    Args:
        every_seconds: The least time between writes. The first and last epochs are always written.
    """

    def __init__(self, every_seconds: float = 2.0) -> None:
        self.every_seconds = every_seconds
        self.best_model_path = ""
        self.last_model_path = ""
        self._written_at = -math.inf
        self._written_best: int | None = None

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        self._folder = Path(trainer.strategy.broadcast(str(run_folder(trainer))), "checkpoints")

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if time.monotonic() - self._written_at >= self.every_seconds:
            self._write(trainer)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._write(trainer)

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        # A run that was resumed after its last epoch has trained nothing, yet needs its best.ckpt.
        self._write_best(trainer)
        trainer.strategy.barrier()

    def _write(self, trainer: Trainer) -> None:
        # Not through trainer.save_checkpoint, which waits for ranks whose clocks may disagree.
        self._write_best(trainer)
        self.last_model_path = str(self._folder / "last.ckpt")
        checkpoint = trainer._checkpoint_connector.dump_checkpoint(weights_only=False)
        trainer.strategy.save_checkpoint(checkpoint, self.last_model_path)
        self._written_at = time.monotonic()

    def _write_best(self, trainer: Trainer) -> None:
        best = callback_of(trainer, BestEpoch)
        if best.epoch == self._written_best:
            return
        checkpoint = trainer._checkpoint_connector.dump_checkpoint(weights_only=True)
        checkpoint.update(state_dict=best.weights, epoch=best.epoch)
        header(checkpoint)["calibration"] = best.calibration.values
        self.best_model_path = str(self._folder / "best.ckpt")
        trainer.strategy.save_checkpoint(checkpoint, self.best_model_path)
        self._written_best = best.epoch
