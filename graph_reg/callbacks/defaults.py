"""The callbacks that every method brings along, so that a stock Trainer gives a full run."""

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, RichProgressBar, TQDMProgressBar

from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.checkpoints import RunCheckpoints
from graph_reg.callbacks.epoch_seed import EpochSeed
from graph_reg.callbacks.gap import GeneralizationGap
from graph_reg.callbacks.history import History
from graph_reg.callbacks.pictures import Calibration, ConfusionMatrix, HomophilyAccuracy, LossCurves
from graph_reg.callbacks.progress import EpochProgress
from graph_reg.callbacks.result import RunResult


def default_callbacks(trainer: Trainer) -> list[Callback]:
    """The defaults that `trainer` lacks. Its own defaults, made for many steps an epoch, go."""
    wanted: list[type[Callback]] = [EpochSeed, GeneralizationGap, History, BestEpoch, RunResult]
    if trainer.checkpoint_callbacks and not trainer.fast_dev_run:  # type: ignore[attr-defined]
        wanted.append(RunCheckpoints)
    if trainer.loggers and not trainer.fast_dev_run:  # type: ignore[attr-defined]
        wanted += [LossCurves, ConfusionMatrix, Calibration, HomophilyAccuracy]
    bar = trainer.progress_bar_callback
    if bar is not None and _is_stock(bar):
        wanted.append(EpochProgress)
    kept = [callback for callback in trainer.callbacks if not _is_stock(callback)]  # type: ignore[attr-defined]
    trainer.callbacks = kept  # type: ignore[attr-defined]
    return [kind() for kind in wanted if not any(isinstance(own, kind) for own in kept)]


def _is_stock(callback: Callback) -> bool:
    kind = type(callback)
    stock_kinds = (ModelCheckpoint, TQDMProgressBar, RichProgressBar)
    return kind in stock_kinds and vars(callback) == vars(kind())
