"""A run's result.json."""

import json
import platform
import time
from functools import cache
from importlib.metadata import version
from typing import Any

from lightning import Callback, Trainer

from graph_reg.atomic import write_atomically
from graph_reg.callbacks.best_epoch import BestEpoch
from graph_reg.callbacks.lookup import callback_of, run_folder
from graph_reg.callbacks.tensorboard import log_scalars, log_settings
from graph_reg.checkpoint import plain_settings

FORMAT_VERSION = 1
_PACKAGES = ("graph-reg", "torch", "lightning", "torch-geometric")
_HEADLINE = ("test_acc", "val_acc", "test_macro_f1", "val_loss", "best_epoch")


class RunResult(Callback):
    """Sums a run up in `result` and `result.json`, and logs its settings beside its scores.

    `fit` gives the best epoch's validation scores, and a `test` after it adds the test scores.
    A trainer with neither logger nor checkpoints writes no file.
    """

    def __init__(self) -> None:
        self.result: dict[str, Any] = {}
        self._earlier_seconds = 0.0
        self._started_at: float | None = None

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._started_at = time.perf_counter()

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        data = trainer.datamodule  # type: ignore[attr-defined]
        settings = {"method": type(module).__name__, **plain_settings(module.hparams)}
        settings |= {f"data.{name}": value for name, value in plain_settings(data.hparams).items()}
        settings = {name: value for name, value in settings.items() if value is not None}
        for logger in trainer.loggers if trainer.is_global_zero else ():
            log_settings(logger, settings, (f"result/{name}" for name in _HEADLINE))

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        best = callback_of(trainer, BestEpoch)
        self._earlier_seconds, self._started_at = self._seconds(), None
        self.result = {
            "format_version": FORMAT_VERSION,
            "method": type(module).__name__,
            "model": plain_settings(module.hparams),
            "data": plain_settings(trainer.datamodule.hparams),  # type: ignore[attr-defined]
            "versions": {"python": platform.python_version(), **_versions()},
        }
        self._add(
            trainer,
            {
                "epochs": trainer.current_epoch,
                "fit_seconds": self._earlier_seconds,
                "best_epoch": best.epoch,
                **best.scores,
                **best.calibration.values,
            },
        )

    def on_test_end(self, trainer: Trainer, module: Any) -> None:
        if self.result and self._holds_best_weights(trainer, module):
            scores = trainer.callback_metrics.items()
            self._add(trainer, {name: float(v) for name, v in scores if name.startswith("test/")})

    @staticmethod
    def _holds_best_weights(trainer: Trainer, module: Any) -> bool:
        own, best = module.state_dict(), callback_of(trainer, BestEpoch).weights
        return all(own[name].cpu().equal(weight.cpu()) for name, weight in best.items())

    def _add(self, trainer: Trainer, values: dict[str, Any]) -> None:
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
        if (trainer.loggers or trainer.checkpoint_callbacks) and not trainer.fast_dev_run:  # type: ignore[attr-defined]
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
