"""Replacing the parts that a Trainer made for itself, and never those that it was given.

A stock part and a given one look alike, so this reads the only two private attributes of Lightning
that the package uses. If a release drops them, the stock parts simply stay.
"""

from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from graph_reg.callbacks.checkpoints import RunCheckpoints
from graph_reg.core.checkpoint import SafeCheckpointIO


def replace_stock_parts(trainer: Trainer) -> None:
    """Call this before the Trainer starts a stage, which erases the traces that are read here."""
    # The stock one unpickles a checkpoint that is given by URL, and its writes are not atomic.
    strategy = trainer.strategy
    is_unset = getattr(strategy, "_checkpoint_io", True) is None
    if is_unset and type(strategy.checkpoint_io) is TorchCheckpointIO:
        strategy.checkpoint_io = SafeCheckpointIO()

    # The stock one writes each epoch, which costs more than training it, and calls the last best.
    connector: Any = getattr(trainer, "_callback_connector", None)
    stock = trainer.checkpoint_callback
    if getattr(connector, "_pending_litmodels_tip", False) and type(stock) is ModelCheckpoint:
        callbacks = trainer.callbacks  # type: ignore[attr-defined]
        callbacks[callbacks.index(stock)] = RunCheckpoints()
