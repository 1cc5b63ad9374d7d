"""Confidence that means what it says: temperature scaling (Guo et al. 2017)."""

import math

from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import cross_entropy
from torchmetrics.functional.classification import multiclass_calibration_error

BINS = 15
_LOG_TEMPERATURES = (-4.0, 4.0)


def calibration_error(probabilities: Tensor, classes: Tensor) -> float:
    """The expected calibration error: the mean distance of accuracy from confidence, over bins."""
    return float(multiclass_calibration_error(probabilities, classes, probabilities.shape[1], BINS))


def fit_temperature(logits: Tensor, classes: Tensor) -> float:
    """The divisor of the logits that makes the given classes likeliest. No prediction changes.

    As in Platt's method the labels are softened a little, or a few nodes that all happen to be
    right would promise certainty.
    """
    logits, smoothing = logits.double(), 1 / (len(classes) + 2)

    def loss(log_temperature: float) -> float:
        scaled = logits * math.exp(-log_temperature)
        return float(cross_entropy(scaled, classes, label_smoothing=smoothing))

    return math.exp(minimize_scalar(loss, bounds=_LOG_TEMPERATURES).x)


class TemperatureScaling:
    """The temperature that suits one set of weights. It is fitted only when it is asked for."""

    def __init__(self, logits: Tensor | None = None, classes: Tensor | None = None) -> None:
        self._sample = None if logits is None or classes is None else (logits, classes)
        self._values = {"temperature": 1.0}

    @classmethod
    def from_values(cls, values: dict[str, float]) -> "TemperatureScaling":
        calibration = cls()
        calibration._values = values
        return calibration

    @property
    def values(self) -> dict[str, float]:
        """The temperature, and the validation nodes' calibration error without and with it."""
        if self._sample is not None:
            logits, classes = (tensor.cpu() for tensor in self._sample)
            self._sample, self._values = None, {"temperature": fit_temperature(logits, classes)}
            self._values |= self.errors("val", logits, classes)
        return self._values

    def probabilities(self, logits: Tensor) -> Tensor:
        return (logits / self.values["temperature"]).softmax(dim=1)

    def errors(self, stage: str, logits: Tensor, classes: Tensor) -> dict[str, float]:
        """The calibration error on some nodes, before and after scaling."""
        return {
            f"{stage}/ece_before": calibration_error(logits.softmax(dim=1), classes),
            f"{stage}/ece_after": calibration_error(self.probabilities(logits), classes),
        }
