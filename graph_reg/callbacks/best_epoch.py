"""Choosing the epoch, on validation scores alone."""

from typing import Any

from lightning import Callback, Trainer
from torch import Tensor

from graph_reg.calibration import TemperatureScaling


class BestEpoch(Callback):
    """Keeps the weights of the best epoch, and gives them back to the module when `fit` ends.

    The module's `monitor` decides; ties go to the lower validation loss, then the earlier epoch.
    """

    def __init__(self) -> None:
        self.epoch: int | None = None
        self.scores: dict[str, float] = {}
        self.weights: dict[str, Tensor] = {}
        self.calibration = TemperatureScaling()

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        module: Any,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        scores = {name: float(value) for name, value in outputs.items()}
        if self.epoch is None or _rank(scores, module.monitor) > _rank(self.scores, module.monitor):
            self.epoch, self.scores = trainer.current_epoch, scores
            self.calibration = module.calibration
            self.weights = {name: value.clone() for name, value in module.state_dict().items()}

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        if self.epoch is not None:
            module.load_state_dict(self.weights)
            module.calibration = self.calibration

    def state_dict(self) -> dict[str, Any]:
        return {
            "epoch": self.epoch,
            "scores": self.scores,
            "weights": self.weights,
            "calibration": self.calibration.values,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.epoch, self.scores = state_dict["epoch"], state_dict["scores"]
        self.weights = state_dict["weights"]
        self.calibration = TemperatureScaling.from_values(state_dict["calibration"])


def _rank(scores: dict[str, float], monitor: str) -> tuple[float, float]:
    return 0.0 if monitor == "val/loss" else scores[monitor], -scores["val/loss"]
