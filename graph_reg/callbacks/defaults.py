"""The callbacks that every method brings along, so that a stock Trainer gives a full run."""

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar

from graph_reg.callbacks.baselines import Baselines
from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.checkpoints import RunCheckpoints
from graph_reg.callbacks.epoch_seed import EpochSeed
from graph_reg.callbacks.folder import RunFolder, keeps_files
from graph_reg.callbacks.gap import GeneralizationGap
from graph_reg.callbacks.guard import RunGuard
from graph_reg.callbacks.history import History
from graph_reg.callbacks.lookup import callbacks_of, data_of
from graph_reg.callbacks.overhead import FewerRedraws
from graph_reg.callbacks.pictures import Calibration, ConfusionMatrix, HomophilyAccuracy, LossCurves
from graph_reg.callbacks.report import RunReport
from graph_reg.callbacks.result import RunResult
from graph_reg.callbacks.resumption import Resumption
from graph_reg.data import TableDataModule


def default_callbacks(trainer: Trainer) -> list[Callback]:
    """The defaults that `trainer` lacks."""
    if trainer.checkpoint_callbacks and not callbacks_of(trainer, RunCheckpoints):
        # Not returned, because Lightning would then remove the user's ModelCheckpoint for it.
        trainer.callbacks.append(RunCheckpoints())  # type: ignore[attr-defined]
    wanted: list[type[Callback]] = [RunGuard, Resumption, RunFolder, EpochSeed]
    wanted += [GeneralizationGap, History, BestEpoch, RunResult]
    if type(trainer.progress_bar_callback) is TQDMProgressBar:
        wanted.append(FewerRedraws)
    is_watched = keeps_files(trainer) or trainer.progress_bar_callback
    if is_watched and not data_of(trainer).is_named and not trainer.fast_dev_run:  # type: ignore[attr-defined]
        is_reported = keeps_files(trainer) and isinstance(data_of(trainer), TableDataModule)
        wanted += [Baselines, RunReport] if is_reported else [Baselines]
    if trainer.loggers and not trainer.fast_dev_run:  # type: ignore[attr-defined]
        wanted += [LossCurves, ConfusionMatrix, Calibration, HomophilyAccuracy]
    return [kind() for kind in wanted if not callbacks_of(trainer, kind)]
