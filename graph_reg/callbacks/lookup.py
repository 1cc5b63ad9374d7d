"""How callbacks find one another, and the run's folder."""

from pathlib import Path
from typing import TypeVar

from lightning import Callback, Trainer

C = TypeVar("C", bound=Callback)


def callback_of(trainer: Trainer, kind: type[C]) -> C:
    """The trainer's callback of a kind that every run has."""
    return next(callback for callback in trainer.callbacks if isinstance(callback, kind))  # type: ignore[attr-defined]


def run_folder(trainer: Trainer) -> Path:
    """The folder of the run's log, checkpoints and results."""
    return Path(trainer.log_dir or trainer.default_root_dir)
