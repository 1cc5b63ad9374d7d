"""What Lightning's TensorBoard logger does slowly, or not at all."""

from collections.abc import Iterable, Mapping
from typing import Any

from lightning.pytorch.loggers import Logger, TensorBoardLogger
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard.summary import hparams


def log_scalars(logger: Logger, epochs: Mapping[int, Mapping[str, float]]) -> None:
    """Log values by epoch. TensorBoard gets one event for each epoch, not one for each value."""
    for epoch, values in epochs.items():
        if type(logger) is TensorBoardLogger:
            summary = Summary()
            for name, value in values.items():
                summary.value.add(tag=name, simple_value=value)
            logger.experiment._get_file_writer().add_summary(summary, epoch)
        else:
            logger.log_metrics({**values, "epoch": epoch}, epoch)
    logger.save()


def log_settings(logger: Logger, settings: dict[str, Any], score_names: Iterable[str]) -> None:
    """Log hyperparameters. TensorBoard lists them beside the named scores, once those exist."""
    if not isinstance(logger, TensorBoardLogger):
        logger.log_hyperparams(settings)
        return
    shown = {name: v if isinstance(v, int | float) else str(v) for name, v in settings.items()}
    for summary in hparams(shown, dict.fromkeys(score_names, 0)):
        logger.experiment._get_file_writer().add_summary(summary)
    logger.hparams = settings
