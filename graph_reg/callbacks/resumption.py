"""Resuming with settings or data that may have changed."""

import math
import warnings
from typing import Any

from lightning import Callback, LightningModule, Trainer

from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.lookup import callback_of, method_of
from graph_reg.core.checkpoint import header
from graph_reg.core.errors import CannotResume
from graph_reg.core.settings import plain_settings

# The stored optimizer state, or the stored best epoch, has no meaning under another value.
_FIXED = ("monitor", "optimizer")
# The stored optimizer state would put the earlier values back.
_IN_OPTIMIZER = ("lr", "weight_decay")


class Resumption(Callback):
    """Lets changed settings take effect and keeps a `record` of them; refuses changed data."""

    def __init__(self) -> None:
        self.record: dict[str, Any] = {}
        self._groups: list[dict[str, float]] = []

    def on_load_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if trainer.state.fn != "fit":
            return
        method, before = method_of(trainer), checkpoint["hyper_parameters"]
        now = plain_settings(method.hparams)
        changed = {name: old for name, old in before.items() if now.get(name, old) != old}
        if header(checkpoint)["optimization"] != plain_settings(method.optimization):
            raise CannotResume("has another optimizer or lr_scheduler")
        for name in changed.keys() & _FIXED:
            raise CannotResume(f"has another {name}")
        if "lr" in changed and checkpoint["lr_schedulers"]:
            raise CannotResume("schedules another lr")
        if changed:
            listed = ", ".join(f"{name} {now[name]} (was {old})" for name, old in changed.items())
            warnings.warn(f"Resuming with {listed}.", stacklevel=1)
        self.record = {"from": str(trainer.ckpt_path), "earlier_settings": changed}

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        if not trainer.ckpt_path:
            return
        names = self.record.get("earlier_settings", {}).keys() & _IN_OPTIMIZER
        self._groups = [{n: group[n] for n in names & group.keys()} for group in _groups(trainer)]
        # The best epoch so far competes with the coming ones only if its scores still hold.
        best = callback_of(trainer, BestEpoch)
        if best.epoch is not None:
            scores = best.scores_now(trainer)
            for name in ("train/loss", "val/loss"):
                if not math.isclose(scores[name], best.scores[name], rel_tol=1e-4, abs_tol=1e-6):
                    raise CannotResume("has other labels, edges, features or layers")

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        for group, values in zip(_groups(trainer), self._groups, strict=False):
            group.update(values)
        self._groups = []


def _groups(trainer: Trainer) -> list[dict[str, Any]]:
    return [group for optimizer in trainer.optimizers for group in optimizer.param_groups]
