"""Resuming with settings or data that may have changed."""

import math
import warnings
from typing import Any

from lightning import Trainer

from graph_reg.callbacks.protocol import Module
from graph_reg.core.checkpoint import header
from graph_reg.core.errors import CannotResume
from graph_reg.core.settings import plain_settings

# The stored optimizer state, or the stored best epoch, has no meaning under another value.
_FIXED = ("monitor", "fallback", "optimizer")
# The stored optimizer state would put the earlier values back.
_IN_OPTIMIZER = ("lr", "weight_decay")


def changed_settings(module: Module, checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The checkpoint's values of the settings that have changed. Some changes are refused."""
    before, now = checkpoint["hyper_parameters"], plain_settings(module.hparams)
    changed = {name: old for name, old in before.items() if now.get(name, old) != old}
    if header(checkpoint)["optimization"] != plain_settings(module.optimization):
        raise CannotResume("has another optimizer or lr_scheduler")
    if fixed := [name for name in _FIXED if name in changed]:
        raise CannotResume(f"has another {fixed[0]}")
    if "lr" in changed and checkpoint["lr_schedulers"]:
        raise CannotResume("schedules another lr")
    if changed:
        listed = ", ".join(f"{name} {now[name]} (was {old})" for name, old in changed.items())
        warnings.warn(f"Resuming with {listed}.", stacklevel=1)
    return changed


def check_scores(now: dict[str, float], then: dict[str, float]) -> None:
    """The best epoch so far competes with the coming ones only if its scores still hold."""
    losses = "train/loss", "val/loss"
    if not all(math.isclose(now[n], then[n], rel_tol=1e-4, abs_tol=1e-6) for n in losses):
        raise CannotResume("has other labels, edges, features or layers")


def optimizer_settings(trainer: Trainer, resumed: dict[str, Any]) -> list[dict[str, float]]:
    """Each parameter group's changed settings, before Lightning loads the stored ones."""
    names = resumed.get("earlier_settings", {}).keys() & _IN_OPTIMIZER
    return [{name: group[name] for name in names & group.keys()} for group in _groups(trainer)]


def update_optimizers(trainer: Trainer, settings: list[dict[str, float]]) -> None:
    for group, values in zip(_groups(trainer), settings, strict=False):
        group.update(values)


def _groups(trainer: Trainer) -> list[dict[str, Any]]:
    return [group for optimizer in trainer.optimizers for group in optimizer.param_groups]
