"""A run's best.ckpt and last.ckpt."""

import math
import time
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from graph_reg.callbacks.keeper import run_folder, run_of
from graph_reg.callbacks.protocol import Module, callbacks_of, is_trial
from graph_reg.core.checkpoint import header, read_checkpoint, write_checkpoint
from graph_reg.core.files import is_url


class SafeCheckpointIO(TorchCheckpointIO):
    """Writes atomically, and never runs code from a file."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        if is_url(path):
            super().save_checkpoint(checkpoint, path, storage_options)
        else:
            write_checkpoint(checkpoint, path)

    def load_checkpoint(
        self, path: str | Path, map_location: Any = "cpu", weights_only: bool | None = None
    ) -> dict[str, Any]:
        return read_checkpoint(path, map_location)


class RunCheckpoints(ModelCheckpoint):
    """Writes `checkpoints/last.ckpt`, which resumes the run, and the best epoch's `best.ckpt`.

    Args:
        every_seconds: The least time between writes. The first and last epochs are always written.

    Example:
        >>> trainer = Trainer(callbacks=[RunCheckpoints(every_seconds=60)])
    """

    # Lightning finds "best" and "last" only through a ModelCheckpoint, whose own saving is unused.
    setup = Callback.setup
    on_train_batch_end = Callback.on_train_batch_end
    on_validation_end = Callback.on_validation_end
    state_dict = Callback.state_dict
    state_key = Callback.state_key

    def __init__(self, every_seconds: float = 2.0) -> None:
        super().__init__(save_top_k=0)
        self.every_seconds = every_seconds
        self._written_at = -math.inf
        self._written_best: object = None

    def on_fit_start(self, trainer: Trainer, module: Module) -> None:
        # Lightning calls checkpoint callbacks last, so the run has its folder by now.
        self.dirpath = str(run_folder(trainer) / "checkpoints")
        self.monitor = module.monitor
        self.mode = "min" if self.monitor == "val/loss" else "max"

    def on_train_epoch_end(self, trainer: Trainer, module: Module) -> None:
        # The ranks' clocks may disagree, and each must take part in a write.
        if trainer.strategy.broadcast(time.monotonic() - self._written_at >= self.every_seconds):
            self._write(trainer, module)

    def on_train_end(self, trainer: Trainer, module: Module) -> None:
        self._write(trainer, module)

    def on_fit_end(self, trainer: Trainer, module: Module) -> None:
        # A run that was resumed after its last epoch has trained nothing, yet needs its best.ckpt.
        self._write_best(trainer, module)
        trainer.strategy.barrier()

    def _write(self, trainer: Trainer, module: Module) -> None:
        self._write_best(trainer, module)
        if not is_trial(trainer):
            self.last_model_path = self._path(trainer, "last")
            trainer.save_checkpoint(self.last_model_path, weights_only=False)
        self._written_at = time.monotonic()

    def _write_best(self, trainer: Trainer, module: Module) -> None:
        best = run_of(trainer).best
        if best.weights is self._written_best or is_trial(trainer):
            return
        self.best_model_path = self._path(trainer, "best")
        if best.epoch is not None:
            self.best_model_score = torch.tensor(best.scores[module.monitor])
        trainer.strategy.save_checkpoint(best_checkpoint(trainer), self.best_model_path)
        self._written_best = best.weights

    def _path(self, trainer: Trainer, name: str) -> str:
        """Under another name if a callback of the user's writes that very file."""
        folder = run_folder(trainer) / "checkpoints"
        is_taken = any(
            Path(other.dirpath or "").resolve() == folder.resolve()
            and (other.filename == name or (name == "last" and other.save_last))
            for other in callbacks_of(trainer, ModelCheckpoint)
        )
        return str(folder / (f"{name}-run.ckpt" if is_taken else f"{name}.ckpt"))


def best_checkpoint(trainer: Trainer) -> dict[str, Any]:
    """What `best.ckpt` holds: all that predicting needs, and nothing that only resuming does."""
    best = run_of(trainer).best
    checkpoint: dict[str, Any] = {
        "epoch": run_of(trainer).kept_epoch(trainer.current_epoch),
        "global_step": trainer.global_step,
        "pytorch-lightning_version": lightning.__version__,
        "state_dict": best.weights,
    }
    trainer.lightning_module.on_save_checkpoint(checkpoint)
    header(checkpoint)["calibration"] = best.calibration.values
    return checkpoint
