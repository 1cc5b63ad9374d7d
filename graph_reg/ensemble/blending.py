"""Mixing the members' predictions, by how well they predicted labels that they did not see."""

from dataclasses import dataclass
from typing import Any

import torch
from scipy.optimize import minimize_scalar, nnls
from torch import Tensor
from torch.nn.functional import cross_entropy

from graph_reg.graph import Labels
from graph_reg.targets import Target, stored_target

# No member may rule a class out alone.
_LEAST_LOG_PROBABILITY = -7.0
# With few labels the best weights are mostly luck, so each member starts with some credit.
_PRIOR_LABELS = 0.4
_PRIOR_ROWS = 3
_ROUNDS = 100


@dataclass(frozen=True)
class Blend:
    """Each member's logits are scaled by its `sharpness`; their probabilities are then averaged."""

    weights: list[float]
    sharpness: list[float]
    final_sharpness: float = 1.0

    @classmethod
    def fit(cls, logits: Tensor, classes: Tensor) -> "Blend":
        """From out-of-fold logits of shape (members, nodes, classes), by the EM algorithm."""
        floored = _floored(logits)
        # From a common scale, so that few labels do not favour the members that sound sure.
        spreads = (floored - floored.mean(dim=2, keepdim=True)).square().mean(dim=(1, 2)).sqrt()
        spreads = spreads.nan_to_num(1.0) + 1e-3
        scaled = zip(floored, spreads.tolist(), strict=True)
        sharpness = [_fit_sharpness(each / spread, classes) / spread for each, spread in scaled]
        probabilities = (floored * torch.tensor(sharpness)[:, None, None]).softmax(dim=2)
        of_truth = probabilities[:, torch.arange(len(classes)), classes].clamp_min(1e-30)
        weights = torch.full((len(logits),), 1 / len(logits))
        for _ in range(_ROUNDS):
            weights = weights * (of_truth @ (weights @ of_truth).reciprocal()) + _PRIOR_LABELS
            weights /= weights.sum()
        mixed = cls(weights.tolist(), sharpness)(logits)
        return cls(weights.tolist(), sharpness, _fit_sharpness(mixed, classes))

    def __call__(self, logits: Tensor) -> Tensor:
        """The blend's log-probabilities, of shape (nodes, classes)."""
        weights, sharpness = torch.tensor([self.weights, self.sharpness])[..., None, None]
        mixed = ((_floored(logits) * sharpness).log_softmax(dim=2) + weights.log()).logsumexp(dim=0)
        return (mixed * self.final_sharpness).log_softmax(dim=1)


@dataclass(frozen=True)
class LeastSquares:
    """For tags and numbers: a sum of how far the members' means lie from the usual one."""

    weights: list[float]
    target_state: dict[str, Any]

    @classmethod
    def fit(cls, logits: Tensor, labels: Labels, target: Target) -> "LeastSquares":
        """By non-negative least squares (Breiman 1996), held near equal weights."""
        rows = (target.means(logits) - target.usual).flatten(1).double()
        truth = (target.encoded(labels) - target.usual).flatten().double()
        prior = _PRIOR_ROWS * truth.square().sum() / max(1, len(labels)) + 1e-9
        gram = rows @ rows.T + prior * torch.eye(len(rows))
        factor = torch.linalg.cholesky(gram)
        wanted = torch.linalg.solve(factor, rows @ truth + prior / len(rows))
        return cls(nnls(factor.T, wanted)[0].tolist(), target.state())

    def __call__(self, logits: Tensor) -> Tensor:
        target = stored_target(self.target_state)
        lead = torch.tensordot(torch.tensor(self.weights), target.means(logits) - target.usual, 1)
        return target.logits(target.usual + lead)


def new_blend(logits: Tensor, labels: Labels, target: Target) -> Blend | LeastSquares:
    """From out-of-fold logits of shape (members, labels, columns)."""
    if labels.values is None:
        return Blend.fit(logits, labels.classes)
    return LeastSquares.fit(logits, labels, target)


def stored_blend(state: dict[str, Any]) -> Blend | LeastSquares:
    return (LeastSquares if "target_state" in state else Blend)(**state)


def _floored(logits: Tensor) -> Tensor:
    return logits.log_softmax(dim=2).logaddexp(torch.tensor(_LEAST_LOG_PROBABILITY))


def _fit_sharpness(logits: Tensor, classes: Tensor) -> float:
    """The inverse of a temperature, held near 1 unless the labels speak against that."""

    def loss(factor: float) -> float:
        total = cross_entropy(factor * logits, classes, reduction="sum")
        return float(total) + (factor - 1) ** 2 / 2

    return float(minimize_scalar(loss, bounds=(0.05, 20), options={"xatol": 0.01}).x)
