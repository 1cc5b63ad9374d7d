"""The callbacks that every method brings along, so that a stock Trainer gives a full run."""

from pathlib import Path
from typing import Any

from lightning import Callback
from lightning.pytorch.callbacks import ModelCheckpoint, RichProgressBar, TQDMProgressBar
from lightning.pytorch.cli import SaveConfigCallback

from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.checkpoints import RunCheckpoints
from graph_reg.callbacks.epoch_seed import EpochSeed
from graph_reg.callbacks.gap import GeneralizationGap
from graph_reg.callbacks.history import History
from graph_reg.callbacks.lookup import claim_version
from graph_reg.callbacks.pictures import Calibration, ConfusionMatrix, HomophilyAccuracy, LossCurves
from graph_reg.callbacks.progress import EpochProgress
from graph_reg.callbacks.result import RunResult


def default_callbacks(trainer: Any) -> list[Callback]:
    """The defaults that `trainer` lacks. Its own defaults, made for many steps an epoch, go."""
    wanted: list[type[Callback]] = [EpochSeed, GeneralizationGap, History, BestEpoch, RunResult]
    if trainer.checkpoint_callbacks and not trainer.fast_dev_run:
        wanted.append(RunCheckpoints)
    if RunCheckpoints in wanted or any(
        isinstance(own, SaveConfigCallback) for own in trainer.callbacks
    ):
        _avoid_earlier_run(trainer)
    if trainer.loggers and not trainer.fast_dev_run:
        wanted += [LossCurves, ConfusionMatrix, Calibration, HomophilyAccuracy]
    bar = trainer.progress_bar_callback
    if bar is not None and _is_stock(bar):
        wanted.append(EpochProgress)
    kept = [callback for callback in trainer.callbacks if not _is_stock(callback)]
    trainer.callbacks = kept
    return [kind() for kind in wanted if not any(isinstance(own, kind) for own in kept)]


def _avoid_earlier_run(trainer: Any) -> None:
    """Without a logger nothing numbers the runs, and a second would overwrite the first."""
    first_call = not any(isinstance(own, RunResult) for own in trainer.callbacks)
    root = Path(trainer.default_root_dir)
    taken = (root / "checkpoints/last.ckpt").exists() or (root / "config.yaml").exists()
    if (
        first_call
        and taken
        and trainer.state.fn == "fit"
        and not trainer.loggers
        and trainer.is_global_zero
    ):
        trainer._default_root_dir = str(claim_version(root))


def _is_stock(callback: Callback) -> bool:
    kind = type(callback)
    stock_kinds = (ModelCheckpoint, TQDMProgressBar, RichProgressBar)
    return kind in stock_kinds and vars(callback) == vars(kind())
