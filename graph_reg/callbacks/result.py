"""A run's result.json."""

import json
import platform
import time
from functools import cache
from importlib.metadata import version
from typing import Any

from lightning import Callback, LightningModule, Trainer

from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.folder import keeps_files, run_folder
from graph_reg.callbacks.lookup import callback_of, data_of, method_of
from graph_reg.callbacks.resumption import Resumption
from graph_reg.callbacks.tensorboard import log_scalars, log_settings
from graph_reg.core.files import write_atomically
from graph_reg.core.settings import plain_settings
from graph_reg.data import NodeDataModule

FORMAT_VERSION = 1
_PACKAGES = ("graph-reg", "torch", "lightning", "torch-geometric")
_HEADLINE = ("test_acc", "val_acc", "test_macro_f1", "val_loss", "best_epoch")


class RunResult(Callback):
    """Sums a run up in `result` and `result.json`, and logs its settings beside its scores.

    `fit` gives the best epoch's validation scores, and a `test` after it adds the test scores.
    A trainer with neither logger nor checkpoints writes no file.

    Example:
        >>> trainer = Trainer(callbacks=[RunResult()])
    """

    def __init__(self) -> None:
        self.result: dict[str, Any] = {}
        self._data: NodeDataModule | None = None
        self._earlier_seconds = 0.0
        self._started_at: float | None = None

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._started_at = time.perf_counter()
        settings = {"method": type(module).__name__, **method_of(trainer).settings}
        settings |= {f"data.{name}": value for name, value in data_of(trainer).settings.items()}
        settings = {name: value for name, value in settings.items() if value is not None}
        for logger in trainer.loggers if trainer.is_global_zero else ():
            log_settings(logger, settings, (f"result/{name}" for name in _HEADLINE))

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        method, best = method_of(trainer), callback_of(trainer, BestEpoch)
        self._earlier_seconds, self._started_at = self._seconds(), None
        self._data = data_of(trainer)
        self.result = {
            "format_version": FORMAT_VERSION,
            "method": type(method).__name__,
            "model": method.settings,
            **plain_settings(method.optimization),
            "data": self._data.settings,
            "versions": {"python": platform.python_version(), **_versions()},
        }
        if resumed := callback_of(trainer, Resumption).record:
            self.result["resumed"] = resumed
        kept = trainer.current_epoch - 1 if best.epoch is None else best.epoch
        self.add(
            trainer,
            {
                "num_classes": self._data.num_classes,
                "epochs": trainer.current_epoch,
                "fit_seconds": self._earlier_seconds,
                "best_epoch": best.epoch,
                "in_warmup": kept < method.regularized_from,
                **best.scores,
                **best.calibration.values,
                **method.findings(),
            },
        )

    def on_test_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.is_tested(trainer):
            scores = trainer.callback_metrics.items()
            self.add(trainer, {name: float(v) for name, v in scores if name.startswith("test/")})

    def is_tested(self, trainer: Trainer) -> bool:
        """Whether a test is of the result's own weights, on its own data."""
        if (data := self._data) is None:
            return False
        own, best = trainer.lightning_module.state_dict(), callback_of(trainer, BestEpoch).weights
        return all(
            name in own and own[name].cpu().equal(weight.cpu())
            for name, weight in (best or {}).items()
        ) and data.equals(data_of(trainer))

    def add(self, trainer: Trainer, values: dict[str, Any]) -> None:
        # Seven digits are all that float32 scores hold; 0.815 should not read 0.8149999976.
        values = {
            name.replace("/", "_"): round(value, 7) if isinstance(value, float) else value
            for name, value in values.items()
        }
        self.result |= values
        if not trainer.is_global_zero:
            return
        headline = {f"result/{n}": values[n] for n in _HEADLINE if values.get(n) is not None}
        for logger in trainer.loggers:
            log_scalars(logger, {self.result["epochs"]: headline})
        if keeps_files(trainer):
            text = json.dumps(self.result, indent=2)
            write_atomically(run_folder(trainer) / "result.json", text + "\n")

    def _seconds(self) -> float:
        running = 0.0 if self._started_at is None else time.perf_counter() - self._started_at
        return self._earlier_seconds + running

    def state_dict(self) -> dict[str, Any]:
        return {"fit_seconds": self._seconds()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._earlier_seconds = state_dict["fit_seconds"]


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}
