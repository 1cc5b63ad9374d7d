"""Confirmed cases of one class, and no other label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graph_reg.graph import Labels
from graph_reg.metrics.calibration import Population, TemperatureScaling
from graph_reg.metrics.scores import average_precision, ranking_curve, roc_auc
from graph_reg.targets.base import Scores
from graph_reg.targets.number import Standardised

_OTHERS_A_CASE, _LEAST_OTHERS = 10, 2000


@dataclass(frozen=True)
class Ranking(Standardised):
    """Models learn to tell the cases from a sample of the unlabelled nodes (Elkan and Noto 2008).

    Unknown cases are among those, so the result orders the nodes and is no probability. It is
    learned as a standardised number. `share` is that of the cases among what models learn from.
    """

    share: float = 0.5

    task = "ranking"
    epoch_score = "roc_auc"

    @classmethod
    def fit(cls, names: list[str], seen: Labels) -> Self:
        return cls(names, max(1, len(seen)) / (len(seen) + _sample_size(seen)))

    def to_learn(self, labels: Labels, is_open: Tensor) -> Labels:
        others = is_open.index_fill(0, labels.nodes, False).nonzero()[:, 0]
        order = torch.randperm(len(others), generator=torch.Generator().manual_seed(0))
        nodes = torch.cat([labels.nodes, others[order[: _sample_size(labels)]]])
        is_case = torch.zeros(len(nodes), 1, dtype=torch.bool)
        is_case[: len(labels)] = _are_cases(labels)
        return Labels(nodes, (~is_case[:, 0]).long(), values=is_case)

    @property
    def _deviation(self) -> float:
        return (self.share * (1 - self.share)) ** 0.5

    def encoded(self, labels: Labels) -> Tensor:
        return (_are_cases(labels).float() - self.share) / self._deviation

    def marks(self, labels: Labels, num_nodes: int) -> Tensor:
        """Only cases leave one, as the sampled nodes are no different from the rest."""
        rows = _are_cases(labels).float()
        return rows.new_zeros(num_nodes, 1).index_copy_(0, labels.nodes, rows)

    def mean_of_marks(self, sums: Tensor) -> Tensor:
        return sums.sqrt() / self._deviation

    @property
    def shown_scores(self) -> list[str]:
        return ["roc_auc", "average_precision"]

    def cheap_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores:
        return {f"{stage}/loss": self.losses(logits, labels).mean()}

    def further_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores:
        is_case = _are_cases(labels)[:, 0]
        if is_case.all() or not is_case.any():
            return {}
        counts = logits.new_ones(len(labels)) if weights is None else weights.to(logits)
        curve = ranking_curve(logits[:, 0], counts * is_case, counts * ~is_case)
        return {f"{stage}/{each.__name__}": each(*curve) for each in (roc_auc, average_precision)}

    def calibration(
        self, logits: Tensor, labels: Labels, population: Population | None = None
    ) -> TemperatureScaling:
        return TemperatureScaling.from_values({"temperature": 1.0})

    def columns(
        self, predicted: np.ndarray, given: Labels, keeps: np.ndarray, values: Sequence[Any]
    ) -> dict[str, Any]:
        is_case = (_are_cases(given)[:, 0] & (given.classes >= 0)).numpy()
        name, scores = pd.Series(values).convert_dtypes().array, pd.Series(predicted[:, 0])
        return {
            "prediction": name.take(np.where(is_case & keeps, 0, -1), allow_fill=True),
            "rank": scores.mask(keeps).rank(method="min", ascending=False).astype("Int64").array,
            "score": scores.array,
            "label": name.take(np.where(is_case, 0, -1), allow_fill=True),
        }

    def doubts(self, logits: Tensor) -> Tensor:
        return logits[:, 0].clamp_min(0) + 1e-3  # Those are worth a look that may be cases.

    def from_strength(self, strength: float) -> float:
        return strength

    def suspects(
        self, logits: Tensor, labels: Labels, values: Sequence[Any]
    ) -> tuple[Tensor, dict[str, Any]]:
        """The cases that rank below three quarters of the other nodes."""
        is_case, (scores, order) = _are_cases(labels)[:, 0], logits[:, 0].sort(stable=True)
        is_low = scores < logits[~is_case, 0].quantile(0.25) if (~is_case).any() else False
        rows = order[is_case[order] & is_low]
        return rows, {"score": logits[rows, 0].numpy()}


def _are_cases(labels: Labels) -> Tensor:
    assert labels.values is not None
    return labels.values


def _sample_size(cases: Labels) -> int:
    return max(_LEAST_OTHERS, _OTHERS_A_CASE * len(cases))
