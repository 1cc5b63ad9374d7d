"""A number for each node, with an interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from graph_reg.graph import Labels
from graph_reg.metrics.calibration import Population, TemperatureScaling
from graph_reg.targets.base import Scores, Target, weighted_mean, with_models

COVERAGE = 0.9
# The kurtosis from which a few labels would decide the fit. A normal distribution has 3.
_HEAVY_TAIL = 10
# No prediction lies further beyond the labels than this many standard deviations.
_REACH = 3
# A label is doubted if it lies so many times as far from the prediction as the interval's ends.
_DOUBTED = 2
# Predictions differ if they are so many standard deviations apart.
_NOTABLE = 0.25


class Standardised(Target):
    """One value for each node, with a mean of about 0 and a standard deviation of about 1."""

    loss_name = "squared_error"

    def losses(self, logits: Tensor, labels: Labels) -> Tensor:
        return (logits - with_models(self.encoded(labels), logits)).square()[..., 0]

    def means(self, logits: Tensor) -> Tensor:
        return logits

    def logits(self, means: Tensor) -> Tensor:
        return means

    def shares(self, logits: Tensor) -> Tensor:
        return torch.special.ndtr(torch.cat([-logits, logits], dim=1))

    def differ(self, first: Tensor, second: Tensor) -> Tensor:
        return (first - second).abs()[:, 0] > _NOTABLE


@dataclass(frozen=True)
class Number(Standardised):
    """Models learn (tamed − `mean`) / `deviation`.

    Args:
        bend: Unless it is None, tamed is asinh((number − bend[0]) / bend[1]), which is like a
            logarithm but takes 0 and negative numbers too.
        bounds: Those of a prediction, on the standardised scale.
        least: The lowest prediction, in the user's units. Without negative labels, none is so.
        radius: Half the width of the interval on that scale, if held-out labels have shown it.
    """

    bend: list[float] | None = None
    mean: float = 0.0
    deviation: float = 1.0
    bounds: list[float] | None = None
    least: float = -math.inf
    radius: float | None = None

    task = "number"
    epoch_score = "r2"

    @classmethod
    def fit(cls, names: list[str], seen: Labels) -> Self:
        values = _numbers(seen)
        if len(values.unique()) < 2:
            return cls(names, mean=float(values.mean().nan_to_num()))
        target = cls(names)
        if _kurtosis(values) > _HEAVY_TAIL:
            # Amounts spread out from 0, and measurements with outliers from their middle.
            centres = (0.0, 0.1), (float(values.median()), 0.5)
            bent = [cls(names, [at, _typical(values - at, share)]) for at, share in centres]
            # The first that tames the tail, or else the one that comes closest.
            target = min(
                [target, *bent], key=lambda each: max(_HEAVY_TAIL, _kurtosis(each._tamed(values)))
            )
        tamed = target._tamed(values)
        target = replace(target, mean=float(tamed.mean()), deviation=float(tamed.std()))
        if values.min() >= 0:
            target = replace(target, least=float(values.min()) / 2)
        low, high = map(float, target.encoded(seen).aminmax())
        return replace(target, bounds=[low - _REACH, high + _REACH] if target.bend else None)

    def _tamed(self, values: Tensor) -> Tensor:
        return values if self.bend is None else ((values - self.bend[0]) / self.bend[1]).asinh()

    def in_units(self, logits: Tensor) -> Tensor:
        tamed = logits.double() if self.bounds is None else logits.double().clamp(*self.bounds)
        tamed = tamed * self.deviation + self.mean
        numbers = tamed if self.bend is None else tamed.sinh() * self.bend[1] + self.bend[0]
        return numbers.clamp_min(self.least)

    def encoded(self, labels: Labels) -> Tensor:
        return ((self._tamed(_numbers(labels)) - self.mean) / self.deviation).float()

    @property
    def shown_scores(self) -> list[str]:
        return ["r2"]

    def cheap_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores:
        """R² is that of the tamed numbers, as a few large ones would otherwise decide it."""
        truth, errors = self.encoded(labels)[:, 0], self.losses(logits, labels)
        variance = weighted_mean((truth - weighted_mean(truth, weights)).square(), weights)
        unexplained = weighted_mean(errors, weights) / variance.where(variance > 0, 1)
        return {f"{stage}/loss": errors.mean(), f"{stage}/r2": 1 - unexplained}

    def further_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores:
        errors = (self.in_units(logits) - _numbers(labels)).abs()[:, 0]
        found = {f"{stage}/mae": weighted_mean(errors, weights).float()}
        if self.radius is not None:
            is_inside = self.losses(logits, labels).sqrt() <= self.radius
            found[f"{stage}/coverage"] = weighted_mean(is_inside.float(), weights)
        return found

    def calibration(
        self, logits: Tensor, labels: Labels, population: Population | None = None
    ) -> TemperatureScaling:
        return TemperatureScaling.deferred(partial(_calibrate, self.losses(logits, labels)))

    def calibrated(self, calibration: TemperatureScaling) -> Self:
        return replace(self, radius=calibration.values.get("radius"))

    def served(self, logits: Tensor) -> Tensor:
        return self.in_units(logits).to(logits.dtype)

    def predicted(self, logits: Tensor) -> Tensor:
        """The number, and the low and the high end of its interval."""
        radius = math.nan if self.radius is None else self.radius
        return self.in_units(logits + logits.new_tensor([0, -radius, radius]))

    def columns(
        self, predicted: np.ndarray, given: Labels, keeps: np.ndarray, values: Sequence[Any]
    ) -> dict[str, Any]:
        known = _numbers(given)[:, 0].where(given.classes >= 0, math.nan).numpy()
        found = np.where(keeps[:, None], known[:, None], predicted)
        return {**dict(zip(("prediction", "low", "high"), found.T, strict=True)), "label": known}

    def doubts(self, logits: Tensor) -> Tensor:
        return logits.new_ones(len(logits))  # All intervals are equally wide.

    def from_strength(self, strength: float) -> float:
        return float(self.in_units(torch.tensor(strength)))

    def suspects(
        self, logits: Tensor, labels: Labels, values: Sequence[Any]
    ) -> tuple[Tensor, dict[str, Any]]:
        errors, order = self.losses(logits, labels).sqrt().sort(descending=True, stable=True)
        rows = order[errors > _DOUBTED * (math.inf if self.radius is None else self.radius)]
        found = zip(
            ("prediction", "low", "high"), self.predicted(logits[rows]).T.numpy(), strict=True
        )
        return rows, {"label": _numbers(labels)[rows, 0].numpy(), **dict(found)}


def _numbers(labels: Labels) -> Tensor:
    assert labels.values is not None
    return labels.values


def _kurtosis(values: Tensor) -> float:
    squares = ((values - values.mean()) / values.abs().max()).square()
    return float(squares.square().mean() / squares.mean().square())


def _typical(distances: Tensor, share: float) -> float:
    sizes = distances[distances != 0].abs()
    return float(sizes.kthvalue(1 + int(share * (len(sizes) - 1))).values)


def _calibrate(squared_errors: Tensor) -> dict[str, Any]:
    """The radius of conformal prediction (Lei et al. 2018). Too few labels give none."""
    rank = math.ceil(COVERAGE * (len(squared_errors) + 1))
    if rank > len(squared_errors):
        return {"temperature": 1.0}
    return {"temperature": 1.0, "radius": float(squared_errors.kthvalue(rank).values.sqrt())}
