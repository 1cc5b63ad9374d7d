"""What a run tells of itself: to its loggers, and in result.json, its report and its tables."""

import json
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from lightning import Trainer
from lightning.pytorch.loggers import Logger, TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_info
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard.summary import hparams

from graph_reg.callbacks.folder import folder_of, keeps_files
from graph_reg.callbacks.protocol import Module, data_of, is_trial
from graph_reg.callbacks.record import RunRecord
from graph_reg.core.files import write_atomically
from graph_reg.core.settings import plain_settings
from graph_reg.data import TableDataModule
from graph_reg.data.splits import PARTS
from graph_reg.insight import report
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.outputs import predictions_of, suspect_labels
from graph_reg.insight.scoring import judgement
from graph_reg.insight.verdict import describe
from graph_reg.tables.output_files import write_table

FORMAT_VERSION = 1
_PACKAGES = ("graph-reg", "torch", "lightning", "torch-geometric")
_HEADLINES = {
    "classes": ("test_acc", "val_acc", "test_macro_f1"),
    "tags": ("test_average_precision", "val_average_precision", "test_micro_f1"),
    "ranking": ("val_roc_auc",),
    "number": ("test_r2", "val_r2", "test_mae"),
}


def needs_model(trainer: Trainer, module: Module, run: RunRecord) -> bool:
    """Whether `finish_fit` has a use for the predictions of all nodes."""
    return _compares(trainer, run) or (module.cross_validates and keeps_files(trainer))


def finish_fit(trainer: Trainer, module: Module, run: RunRecord) -> None:
    data, best, epochs = data_of(trainer), run.best, trainer.current_epoch
    run.result.clear()
    run.result |= {
        "format_version": FORMAT_VERSION,
        "method": type(module).__name__,
        "model": module.settings,
        **plain_settings(module.optimization),
        "data": data.settings,
        "seed": module.global_seed,
        "module_seed": module.seed,
        "device": trainer.strategy.root_device.type,
        "versions": {"python": platform.python_version(), **_versions()},
        **({"resumed": run.resumed} if run.resumed else {}),
        "task": data.task,
        "num_classes": data.num_classes,
        "num_labels": {part: len(getattr(data, f"{part}_labels")) for part in PARTS},
        "epochs": epochs,
        "fit_seconds": round(run.seconds, 7),
        "best_epoch": best.epoch,
        "in_warmup": run.kept_epoch(epochs) < module.regularized_from,
        **_as_result(best.scores | best.calibration.values | module.findings),
    }
    _log_headline(trainer, run.result, run.result["epochs"])
    _write_result(trainer, run)  # At once, so that a fault in what follows cannot lose it.
    if run.model is None:
        return
    if run.model.cross_validated and keeps_files(trainer):
        tables = {
            "predictions.csv": predictions_of(run.model),
            "suspect_labels.csv": suspect_labels(run.model, run.model.cross_validated),
        }
        for name, table in tables.items():
            for note in write_table(folder_of(trainer, run) / name, table):
                rank_zero_info(note)
    if _compares(trainer, run):
        run.result |= judgement(run.model, run.result, "val")
        rank_zero_info(describe(run.result))
        _write_result(trainer, run)
        _write_report(trainer, run, run.model)


def add_test(trainer: Trainer, run: RunRecord) -> None:
    """Add the scores of a test of the run's own weights, on its own data."""
    metrics = trainer.callback_metrics.items()
    scores = _as_result({name: float(value) for name, value in metrics if name.startswith("test/")})
    run.result |= scores
    _log_headline(trainer, scores, run.result["epochs"])
    if run.model and _compares(trainer, run):
        run.result |= judgement(run.model, run.result, "test")
        _write_report(trainer, run, run.model)
    _write_result(trainer, run)


def log_scalars(trainer: Trainer, epochs: Mapping[int, Mapping[str, float]]) -> None:
    """Log values by epoch. TensorBoard gets one event for each epoch, not one for each value."""
    for logger in _loggers(trainer):
        for epoch, values in epochs.items():
            if type(logger) is TensorBoardLogger:
                summary = Summary()
                for name, value in values.items():
                    summary.value.add(tag=name, simple_value=value)
                logger.experiment._get_file_writer().add_summary(summary, epoch)
            else:
                logger.log_metrics({**values, "epoch": epoch}, epoch)
        logger.save()


def log_settings(trainer: Trainer, module: Module) -> None:
    """TensorBoard lists them beside the headline scores, once those exist."""
    settings = {"method": type(module).__name__, **module.settings}
    settings |= {f"data.{name}": value for name, value in data_of(trainer).settings.items()}
    settings = {name: value for name, value in settings.items() if value is not None}
    for logger in _loggers(trainer):
        if not isinstance(logger, TensorBoardLogger):
            logger.log_hyperparams(settings)
            continue
        # Its log_hyperparams would also log a value for each score, before there is one.
        shown = {name: v if isinstance(v, int | float) else str(v) for name, v in settings.items()}
        for summary in hparams(shown, {f"result/{name}": 0 for name in _headline(trainer)}):
            logger.experiment._get_file_writer().add_summary(summary)
        logger.hparams = settings


def _compares(trainer: Trainer, run: RunRecord) -> bool:
    """Whether the run is on the user's own graph, and somebody will see the baselines."""
    is_seen = keeps_files(trainer) or trainer.progress_bar_callback is not None
    return run.may_compare and is_seen and not data_of(trainer).is_named and not is_trial(trainer)


def _as_result(values: dict[str, Any]) -> dict[str, Any]:
    # Seven digits are all that float32 scores hold; 0.815 should not read 0.8149999976.
    return {
        name.replace("/", "_"): round(value, 7) if isinstance(value, float) else value
        for name, value in values.items()
    }


def _loggers(trainer: Trainer) -> list[Logger]:
    return trainer.loggers if trainer.is_global_zero else []


def _headline(trainer: Trainer) -> tuple[str, ...]:
    return *_HEADLINES[data_of(trainer).task], "val_loss", "best_epoch"


def _log_headline(trainer: Trainer, values: dict[str, Any], epoch: int) -> None:
    headline = {f"result/{n}": values[n] for n in _headline(trainer) if values.get(n) is not None}
    log_scalars(trainer, {epoch: headline})


def _write_result(trainer: Trainer, run: RunRecord) -> None:
    if trainer.is_global_zero and keeps_files(trainer):
        text = json.dumps(run.result, indent=2)
        write_atomically(folder_of(trainer, run) / "result.json", text + "\n")


def _write_report(trainer: Trainer, run: RunRecord, model: FittedModel) -> None:
    if trainer.is_global_zero and keeps_files(trainer) and isinstance(model.data, TableDataModule):
        run.advice = run.advice or report.advise(model)
        page = report.render(model, run.result, run.advice)
        write_atomically(folder_of(trainer, run) / "report.html", page)


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}
