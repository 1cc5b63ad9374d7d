"""Keeping a run from reporting what it did not do."""

import signal
import warnings
from pathlib import Path

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from graph_reg.callbacks import slurm
from graph_reg.callbacks.folder import run_folder
from graph_reg.callbacks.lookup import data_of, method_of
from graph_reg.core.errors import GraphRegError
from graph_reg.data import NodeDataModule

SIGTERM_STATUS = 128 + signal.SIGTERM
_STOCK_LOG_INTERVAL = 50
_USED = (
    "This Trainer has fitted another model or other data, and keeps that run's epoch count and "
    "its best epoch; create a new Trainer for each run."
)


class RunGuard(Callback):
    """Refuses a fit that cannot work, and lets a terminated process say so in its exit status."""

    def __init__(self) -> None:
        self._fitted: tuple[LightningModule, NodeDataModule] | None = None

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        is_used = trainer.current_epoch or trainer.global_step
        if (
            stage == "fit"
            and is_used
            and not (self._fitted and self._fitted[1].equals(data_of(trainer)))
        ):
            raise GraphRegError(_USED)

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        data = data_of(trainer)
        # Only now is it known whether the module has loaded a checkpoint of this Trainer's run.
        resumes = run_folder(trainer).resolve() in Path(trainer.ckpt_path or "/").resolve().parents
        if self._fitted and self._fitted[0] is not module and not resumes:
            raise GraphRegError(_USED)
        method_of(trainer).try_out(next(iter(data.train_dataloader())).to(module.device))
        if len(data.val_labels) == 0:  # Lightning doubts that this is meant.
            warnings.filterwarnings("ignore", "Total length of `list` across ranks is zero")
        if trainer.log_every_n_steps == _STOCK_LOG_INTERVAL:  # type: ignore[attr-defined]
            # It says that epochs will not be logged, which History does at any interval.
            warnings.filterwarnings("ignore", "The number of training batches .* logging interval")

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._fitted = module, data_of(trainer)

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        """An untrained module that no checkpoint has given its layers takes them from the data."""
        if not method_of(trainer).sizes:
            with torch.inference_mode(False):
                method_of(trainer).adapt_to(data_of(trainer))
                module.to(module.device)

    on_test_start = on_predict_start = on_validation_start  # type: ignore[assignment]

    def on_exception(
        self, trainer: Trainer, module: LightningModule, exception: BaseException
    ) -> None:
        if isinstance(exception, SIGTERMException):
            exception.code = SIGTERM_STATUS

    def teardown(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        if trainer.received_sigterm:  # Lightning acts on it only between training steps.
            raise SIGTERMException
        if stage == "fit":
            slurm.retire_checkpoints(method_of(trainer))
