"""Training with one call."""

import logging
import math
import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from graph_reg.backbones.predictor import Predictor
from graph_reg.callbacks import slurm
from graph_reg.callbacks.protocol import data_of
from graph_reg.core.devices import usable_device
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.data import NodeDataModule, Split
from graph_reg.methods.method import Method

TRAINER_DEFAULTS = {
    "max_epochs": 300,
    "devices": 1,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}
# A run among many keeps no folder of its own and shows nothing.
SILENT = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
_LOGGERS = ("lightning.pytorch", "lightning.fabric")


def new_trainer(settings: dict[str, Any], identity: str) -> Trainer:
    """A Trainer that suits this machine. `identity` tells a job's runs apart under SLURM."""
    settings = TRAINER_DEFAULTS | settings
    if settings["max_epochs"] not in (None, -1):
        check_range("max_epochs", settings["max_epochs"], 1)
    settings["accelerator"] = accelerator_of(settings)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "GPU available but not used")  # That is meant.
            return Trainer(**settings | slurm.trainer_settings(settings, identity))
    except (RuntimeError, ValueError) as error:
        raise GraphRegError(f"Bad trainer setting: {error}") from error


def accelerator_of(settings: dict[str, Any]) -> Any:
    """The one that a Trainer's settings name, with `auto` decided and a GPU tried out."""
    given, devices = settings.get("accelerator", "auto"), settings.get("devices")
    if given not in ("auto", "gpu", "cuda") or (given == "gpu" and not torch.cuda.device_count()):
        return given  # On a Mac, gpu is Apple's.
    own = int(os.environ.get("LOCAL_RANK", 0))  # A trial takes memory on its GPU.
    index = devices[own % len(devices)] if devices and isinstance(devices, list) else own
    return usable_device(given, index).type


def trainer_place(device: torch.device) -> dict[str, Any]:
    """The settings that put a Trainer on that device."""
    return {"accelerator": device.type, "devices": [device.index] if device.index else 1}


def planned_epochs(trainer: Trainer) -> float:
    """How many epochs `max_epochs` and `max_steps` allow."""
    epochs = math.inf if trainer.max_epochs in (None, -1) else trainer.max_epochs or 0
    if trainer.max_steps < 0:
        return epochs
    batches, limit = len(data_of(trainer).train_dataloader()), trainer.limit_train_batches
    batches = min(batches, limit) if isinstance(limit, int) else int(batches * limit)
    steps = math.ceil(batches / trainer.accumulate_grad_batches)
    return min(epochs, math.ceil(trainer.max_steps / max(1, steps)))


def train(
    method: Method, data: NodeDataModule, split: Split | None = None, **trainer: Any
) -> Predictor:
    """Train a new method, and return its predictor in evaluation mode. No file is written.

    Args:
        method: Such as `NASA()`. It ends with the best epoch's weights.
        data: The graph. It is loaded once, however many splits it serves.
        split: The nodes whose labels train, and those that choose the epoch. Without the latter,
            the last epoch is kept. By default the data's own split.
        trainer: Arguments of Lightning's `Trainer`, such as `max_epochs`.

    Example:
        >>> predictor = train(NASA(), data, max_epochs=30)
        >>> predictor.predict(data.evaluation_batch()).shape  # (nodes, classes)
        torch.Size([1797, 10])
    """
    if method.data_state:
        raise GraphRegError(
            "This module is trained already, so it may have seen these labels; pass a new one."
        )
    if split is not None:
        data = data.with_split(split)
        if len(data.train_labels) == 0:
            raise GraphRegError("The split has no train node; give it some.")
    if "max_steps" in trainer:
        trainer = {"max_epochs": None} | trainer
    data.setup("fit")
    job = slurm.run_identity(method)
    with quiet_libraries(), interruptible():
        new_trainer(SILENT | trainer, job + data.digest() if job else "").fit(method, data)
    return method.eval().predictor.eval()


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hide Lightning's tips and status lines, and deprecations between the libraries."""
    loggers = [logging.getLogger(name) for name in _LOGGERS]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            for category in (DeprecationWarning, FutureWarning):
                warnings.filterwarnings(
                    "ignore", category=category, module="lightning|jsonargparse"
                )
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C raise KeyboardInterrupt. Lightning would exit, and ignore any further one."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, handler)
        raise stop.__context__ from None


@contextmanager
def ending_on_sigterm(trainer: Trainer) -> Iterator[None]:
    """For a long step. Lightning only notes the signal, and acts on it between steps."""
    noting = signal.getsignal(signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread() or not callable(noting):
        yield
        return

    def end(*arguments: Any) -> None:
        noting(*arguments)
        raise SIGTERMException

    signal.signal(signal.SIGTERM, end)
    try:
        if trainer.received_sigterm:
            raise SIGTERMException
        yield
    finally:
        signal.signal(signal.SIGTERM, noting)
