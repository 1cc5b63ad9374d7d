"""What every method brings along, so that a stock Trainer gives a full run."""

from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, TQDMProgressBar
from lightning.pytorch.plugins.io import TorchCheckpointIO

from graph_reg.callbacks.checkpoints import RunCheckpoints, SafeCheckpointIO
from graph_reg.callbacks.gap import GeneralizationGap
from graph_reg.callbacks.keeper import RunKeeper
from graph_reg.callbacks.pictures import Calibration, ConfusionMatrix, HomophilyAccuracy, LossCurves
from graph_reg.callbacks.progress import FewerRedraws
from graph_reg.callbacks.protocol import callbacks_of, is_trial

_PICTURES: dict[str, list[type[Callback]]] = {
    "fit": [LossCurves],
    "test": [ConfusionMatrix, Calibration, HomophilyAccuracy],
}


def default_callbacks(trainer: Trainer) -> list[Callback]:
    """The defaults that `trainer` lacks for the stage that begins. Their order does not matter."""
    if trainer.checkpoint_callbacks and not callbacks_of(trainer, RunCheckpoints):
        # Not returned, because Lightning would then remove the user's ModelCheckpoint for it.
        trainer.callbacks.append(RunCheckpoints())  # type: ignore[attr-defined]
    wanted: list[type[Callback]] = [RunKeeper, GeneralizationGap]
    if type(trainer.progress_bar_callback) is TQDMProgressBar:
        wanted.append(FewerRedraws)
    if trainer.loggers and not is_trial(trainer):
        wanted += _PICTURES.get(trainer.state.fn.value if trainer.state.fn else "", [])
    return [kind() for kind in wanted if not callbacks_of(trainer, kind)]


def replace_stock_parts(trainer: Trainer) -> None:
    """Replace two parts that a Trainer made for itself, and never those that it was given.

    A stock part and a given one look alike, but for two private attributes that the start of a
    stage erases. If a release of Lightning drops those, the stock parts simply stay.
    """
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
