"""What a method adds to Lightning's checkpoint, and takes from it."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from lightning import Trainer
from torch import Tensor
from torch.nn.parameter import is_lazy

from graph_reg.callbacks import slurm
from graph_reg.callbacks.lookup import data_of
from graph_reg.core.checkpoint import FORMAT_VERSION, KEY, header
from graph_reg.core.errors import GraphRegError
from graph_reg.core.import_paths import public_path
from graph_reg.core.settings import plain_settings
from graph_reg.metrics.calibration import TemperatureScaling

if TYPE_CHECKING:
    from graph_reg.harness.method import Method


def save_state(method: "Method", checkpoint: dict[str, Any]) -> None:
    trainer, data = method.trainer, data_of(method.trainer)
    checkpoint["hyper_parameters"] = plain_settings(method.hparams)
    checkpoint["datamodule_hyper_parameters"] = data.settings
    checkpoint[KEY] = {
        "format_version": FORMAT_VERSION,
        "model_class": public_path(type(method)),
        "data_class": public_path(type(data)),
        "trainer": _trainer_settings(trainer),
        "optimization": plain_settings(method.optimization),
        "sizes": method.sizes,
        "data_state": method.data_state,
        "calibration": method.calibration.values,
        "seed": method.seed,
        "seed_everything": int(os.environ.get("PL_GLOBAL_SEED", 0)),
        "slurm_run": slurm.run_identity(method),
    }


def load_state(method: "Method", checkpoint: dict[str, Any]) -> None:
    saved, trainer = header(checkpoint), _trainer_of(method)
    if trainer is not None:
        slurm.check_requeue(method, saved)
        if trainer.state.fn == "fit" and "optimizer_states" not in checkpoint:
            raise GraphRegError("This checkpoint holds only weights; resume from last.ckpt.")
        data_of(trainer).restore(saved["data_state"], trainer.state.fn or "predict")
    method.seed = saved["seed"]
    method.build(**saved["sizes"])
    method.calibration = TemperatureScaling.from_values(saved["calibration"])
    method.data_state = saved["data_state"]
    if trainer is not None:
        method.adapt_to(data_of(trainer))
    if method.strict_loading:
        _check_weights(checkpoint["state_dict"], method.state_dict())


def _trainer_of(method: "Method") -> Trainer | None:
    try:
        return method.trainer
    except RuntimeError:  # In load_from_checkpoint there is none.
        return None


def _trainer_settings(trainer: Trainer) -> dict[str, Any]:
    """Those that change a run's result, and so carry over when it is resumed."""
    names = (
        "max_epochs",
        "max_steps",
        "check_val_every_n_epoch",
        "accumulate_grad_batches",
        "gradient_clip_val",
    )
    algorithm = trainer.gradient_clip_algorithm
    settings = {name: getattr(trainer, name) for name in names}
    return settings | {"gradient_clip_algorithm": algorithm.value if algorithm else None}


def _check_weights(saved: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> None:
    fits = saved.keys() == own.keys() and all(
        is_lazy(weight) or weight.shape == saved[name].shape for name, weight in own.items()
    )
    if not fits:
        raise GraphRegError(
            "The checkpoint's weights do not fit this model; use its run's layer settings, and "
            "if its backbone was a built model, pass one as backbone=... again."
        )
