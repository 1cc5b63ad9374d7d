"""Confidence that means what it says: temperature scaling (Guo et al. 2017), and class shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize, minimize_scalar
from torch import Tensor
from torch.nn.functional import cross_entropy

BINS = 15
_LOG_TEMPERATURES = (-4.0, 4.0)
# The standard deviation of the normal prior on each class's bias.
_BIAS_SCALE = 0.5


def calibration_error(probabilities: Tensor, classes: Tensor) -> float:
    """The expected calibration error: the mean distance of accuracy from confidence, over bins."""
    # Slow to import, and predicting does not need it.
    from torchmetrics.functional.classification import multiclass_calibration_error

    return float(multiclass_calibration_error(probabilities, classes, probabilities.shape[1], BINS))


def _calibration_loss(logits: Tensor, classes: Tensor) -> Tensor:
    """As in Platt's method the labels are softened a little, or a few nodes that all happen to be
    right would promise certainty.
    """
    return cross_entropy(logits, classes, label_smoothing=1 / (len(classes) + 2))


def fit_temperature(logits: Tensor, classes: Tensor) -> float:
    """The divisor of the logits that makes the given classes likeliest. No prediction changes."""
    logits = logits.double()

    def loss(log_temperature: float) -> float:
        return float(_calibration_loss(logits * math.exp(-log_temperature), classes))

    return math.exp(minimize_scalar(loss, bounds=_LOG_TEMPERATURES).x)


@torch.inference_mode(False)
@torch.enable_grad()
def fit_biases(logits: Tensor, classes: Tensor) -> tuple[float, Tensor]:
    """A temperature, and a bias for each class to add after it (Alexandari et al. 2020)."""
    logits, classes = logits.double().clone(), classes.clone()

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        unknowns = torch.tensor(point, requires_grad=True)
        biases = unknowns[1:]
        value = _calibration_loss(logits / unknowns[0].exp() + biases, classes)
        value = value + (biases / _BIAS_SCALE).square().sum() / (2 * len(classes))
        return value.item(), torch.autograd.grad(value, unknowns)[0].numpy()

    bounds = [_LOG_TEMPERATURES, *[(None, None)] * logits.shape[1]]
    best = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return math.exp(best[0]), torch.from_numpy(best[1:])


@dataclass(frozen=True, eq=False)
class Population:
    """The nodes that need a prediction, whose classes may have other shares than the labels'.

    Args:
        logits: Theirs.
        shares: Each class's share of them by its name, or NaN where that is to be estimated.
    """

    logits: Tensor
    shares: dict[str, float]


def _share_beyond_noise(offsets: Tensor, probabilities: Tensor) -> float:
    """James and Stein's factor: 0 if the offsets are no larger than the error of the biases.

    That error follows from the calibrated `probabilities` of the labels that they were fitted to.
    """
    information = probabilities.sum(dim=0).diag() - probabilities.T @ probabilities
    inverse = (information + torch.eye(len(offsets)) / _BIAS_SCALE**2).inverse()
    noise = (inverse @ information @ inverse).trace()
    return float((1 - noise / offsets.square().sum().clamp_min(1e-12)).clamp(min=0))


def completed_shares(given: dict[str, float], estimated: Tensor) -> Tensor:
    """The classes whose `given` share is NaN divide the rest as they are `estimated` to."""
    shares = torch.tensor(list(given.values()), dtype=torch.float64)
    is_open = shares.isnan()
    shares[is_open] = (1 - shares.nansum()) * estimated[is_open] / estimated[is_open].sum()
    return shares


def fit_to_population(logits: Tensor, classes: Tensor, population: Population) -> dict[str, Any]:
    """Calibrate a network on these labels, then trade their class shares for the population's.

    A share is estimated as the class's mean probability. That is one step of the EM algorithm of
    Saerens et al. (2002), whose further steps overshoot where classes are hard to tell apart.
    """
    temperature, biases = fit_biases(logits, classes)
    of_labels, of_population = (
        (rows.cpu().double() / temperature + biases).softmax(dim=1).clamp_min(1e-12)
        for rows in (logits, population.logits)
    )
    shares = completed_shares(population.shares, of_population.mean(dim=0))
    offsets = biases + (shares / of_labels.mean(dim=0)).log()
    offsets -= offsets.mean()
    if all(map(math.isnan, population.shares.values())):
        offsets *= _share_beyond_noise(offsets, of_labels)
    return {
        "temperature": temperature,
        "class_offsets": offsets.tolist(),
        "class_shares": dict(zip(population.shares, shares.tolist(), strict=True)),
    }


class TemperatureScaling:
    """The calibration that suits one set of weights. It is fitted only when it is asked for.

    With a `population`, each class also gets an offset, which changes some predictions.
    """

    def __init__(
        self,
        logits: Tensor | None = None,
        classes: Tensor | None = None,
        population: Population | None = None,
    ) -> None:
        self._fit: Callable[[], dict[str, Any]] | None = None
        if logits is not None and classes is not None:
            self._fit = partial(_fit_classes, logits, classes, population)
        self._values: dict[str, Any] = {"temperature": 1.0}

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> "TemperatureScaling":
        calibration = cls()
        calibration._values = values
        return calibration

    @classmethod
    def deferred(cls, fit: Callable[[], dict[str, Any]]) -> "TemperatureScaling":
        """With the `values` that `fit` will give."""
        calibration = cls()
        calibration._fit = fit
        return calibration

    @property
    def values(self) -> dict[str, Any]:
        """What was fitted, and the validation nodes' calibration error without and with it."""
        if self._fit is not None:
            self._values, self._fit = self._fit(), None
        return self._values

    def __call__(self, logits: Tensor) -> Tensor:
        """The calibrated logits."""
        scaled, offsets = logits / self.values["temperature"], self.values.get("class_offsets")
        return scaled if offsets is None else scaled + scaled.new_tensor(offsets)

    def decisive(self, logits: Tensor) -> Tensor:
        """Logits on their own scale, which rank the classes as the calibrated ones do."""
        if "class_offsets" not in self.values:
            return logits
        return self(logits) * self.values["temperature"]

    def errors(self, stage: str, logits: Tensor, classes: Tensor) -> dict[str, float]:
        """The calibration error on some nodes, before and after calibration."""
        return {
            f"{stage}/ece_before": calibration_error(logits.softmax(dim=1), classes),
            f"{stage}/ece_after": calibration_error(self(logits).softmax(dim=1), classes),
        }


def _fit_classes(logits: Tensor, classes: Tensor, population: Population | None) -> dict[str, Any]:
    logits, classes = logits.cpu(), classes.cpu()
    if population is None:
        values = {"temperature": fit_temperature(logits, classes)}
    else:
        values = fit_to_population(logits, classes, population)
    return values | TemperatureScaling.from_values(values).errors("val", logits, classes)
