"""The checkpoint format: tensors and plain values only, under a version number."""

import io
import pickle
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from graph_reg.atomic import write_atomically
from graph_reg.errors import GraphRegError

FORMAT_VERSION = 1
KEY = "graph_reg"


def plain_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as plain values, less those that are objects, which would need unpickling."""
    kept = {}
    for name, value in settings.items():
        try:
            kept[name] = _plain(value)
        except TypeError:
            continue
    return kept


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise TypeError(type(value))


def header(checkpoint: Any) -> dict[str, Any]:
    """What graph_reg adds to Lightning's checkpoint, if this release can read it."""
    if not isinstance(checkpoint, dict) or KEY not in checkpoint:
        raise GraphRegError("This is not a graph_reg checkpoint; give a best.ckpt or a last.ckpt.")
    version = checkpoint[KEY]["format_version"]
    if version > FORMAT_VERSION:
        raise GraphRegError(
            f"The checkpoint has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade graph-reg."
        )
    return checkpoint[KEY]


def trainer_settings(trainer: Any) -> dict[str, Any]:
    """The Trainer's settings that change a run's result, and so carry over when it is resumed."""
    names = (
        "max_epochs",
        "check_val_every_n_epoch",
        "accumulate_grad_batches",
        "gradient_clip_val",
    )
    algorithm = trainer.gradient_clip_algorithm
    settings = {name: getattr(trainer, name) for name in names}
    return settings | {"gradient_clip_algorithm": algorithm.value if algorithm else None}


def check_weights(saved: Mapping[str, torch.Tensor], own: Mapping[str, torch.Tensor]) -> None:
    fits = saved.keys() == own.keys() and all(
        torch.nn.parameter.is_lazy(weight) or weight.shape == saved[name].shape
        for name, weight in own.items()
    )
    if not fits:
        raise GraphRegError(
            "The checkpoint's weights do not fit this model; use its run's layer settings, and "
            "if its backbone was a built model, pass one as backbone=... again."
        )


class SafeCheckpointIO(TorchCheckpointIO):
    """Writes atomically, and never runs code from a file, not even from one given by URL."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        write_atomically(path, buffer.getbuffer())

    def load_checkpoint(
        self, path: str | Path, map_location: Any = "cpu", weights_only: bool | None = None
    ) -> dict[str, Any]:
        try:
            return super().load_checkpoint(path, map_location, weights_only=True)
        except FileNotFoundError as error:
            raise GraphRegError(f"There is no checkpoint at {path}; check the path.") from error
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError) as error:
            raise GraphRegError(
                f"{path} is not a checkpoint, is damaged, or holds more than weights and plain "
                "values; give a run's checkpoints/best.ckpt or last.ckpt."
            ) from error
