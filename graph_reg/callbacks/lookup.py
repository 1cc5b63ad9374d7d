"""How callbacks find one another, and the run's folder."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from lightning import Callback, Trainer
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

C = TypeVar("C", bound=Callback)


def callback_of(trainer: Trainer, kind: type[C]) -> C:
    """The trainer's callback of a kind that every run has."""
    return next(callback for callback in trainer.callbacks if isinstance(callback, kind))  # type: ignore[attr-defined]


def run_folder(trainer: Trainer) -> Path:
    """The folder of the run's log, checkpoints and results, as the first rank sees it.

    `trainer.log_dir` is the same, but would wait for all ranks to ask.
    """
    logger = trainer.logger
    if isinstance(logger, TensorBoardLogger | CSVLogger):
        return Path(logger.log_dir)
    return Path((logger and logger.save_dir) or trainer.default_root_dir)


def claim_version(parent: Path) -> Path:
    """A new folder `parent/version_<n>`. Creating it claims it, so no two runs share one."""
    parent.mkdir(parents=True, exist_ok=True)
    numbers = [path.name.removeprefix("version_") for path in parent.glob("version_*")]
    number = max((int(text) for text in numbers if text.isdecimal()), default=-1)
    while True:
        number += 1
        with suppress(FileExistsError):
            (parent / f"version_{number}").mkdir()
            return parent / f"version_{number}"
