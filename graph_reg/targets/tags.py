"""Any number of tags for each node."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid, normalize

from graph_reg.graph import Labels
from graph_reg.metrics.calibration import Population, TemperatureScaling
from graph_reg.metrics.scores import average_precision, ranking_curve, roc_auc
from graph_reg.targets.base import Scores, Target, weighted_mean, with_models
from graph_reg.targets.classes import LEAST_ODDS

_LEAST_PROBABILITY = 1e-4
# A tag that a node lacks is doubted from this probability on.
_SURE = 0.9


@dataclass(frozen=True)
class Tags(Target):
    """`frequencies` are the tags' among the labels. A node gets those above their `thresholds`."""

    frequencies: list[float] = field(default_factory=list)
    thresholds: list[float] | None = None

    task = "tags"
    loss_name = "cross_entropy"
    epoch_score = "micro_f1"

    @classmethod
    def fit(cls, names: list[str], seen: Labels) -> Self:
        return cls(names, ((_has(seen).sum(dim=0) + 0.5) / (len(seen) + 1)).tolist())

    def encoded(self, labels: Labels) -> Tensor:
        return _has(labels).float()

    def losses(self, logits: Tensor, labels: Labels) -> Tensor:
        """Summed over the tags, and so of about the size of a loss for classes."""
        truth = with_models(self.encoded(labels), logits)
        return binary_cross_entropy_with_logits(logits, truth, reduction="none").sum(dim=-1)

    def means(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def logits(self, means: Tensor) -> Tensor:
        return means.logit(_LEAST_PROBABILITY)

    @property
    def usual(self) -> Tensor:
        return torch.tensor(self.frequencies)

    def log_distributions(self, logits: Tensor) -> Tensor:
        """Each tag as two classes of its own, in the shape (nodes, tags, 2)."""
        return logsigmoid(torch.stack([-logits, logits], dim=2))

    def label_shares(self, labels: Labels) -> Tensor:
        return torch.stack([1 - self.usual, self.usual], dim=1)

    def chosen(self, probabilities: Tensor) -> Tensor:
        return probabilities > probabilities.new_tensor(self.thresholds or 0.5)

    @property
    def shown_scores(self) -> list[str]:
        return ["average_precision", "roc_auc"]

    def _counts(self, logits: Tensor, labels: Labels, weights: Tensor | None) -> list[Tensor]:
        """For each tag, the share of the nodes that get it rightly, get it, and have it."""
        gets, has = self.chosen(logits.sigmoid()), _has(labels)
        return [weighted_mean(each.float(), weights) for each in (gets & has, gets, has)]

    def cheap_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores:
        hits, got, had = self._counts(logits, labels, weights)
        return {
            f"{stage}/loss": self.losses(logits, labels).mean(),
            f"{stage}/micro_f1": 2 * hits.sum() / (got + had).sum().clamp_min(1e-12),
            f"{stage}/macro_f1": (2 * hits / (got + had)).nanmean().nan_to_num(),
        }

    def further_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores:
        """The means over the tags that some nodes have and some lack, and each tag's own."""
        hits, got, had = self._counts(logits, labels, weights)
        counts = logits.new_ones(len(labels)) if weights is None else weights.to(logits)
        has, found = _has(labels), {}
        present = (has.any(dim=0) & ~has.all(dim=0)).nonzero()[:, 0].tolist()
        curves = [
            ranking_curve(logits[:, n], counts * has[:, n], counts * ~has[:, n]) for n in present
        ]
        for score in (roc_auc, average_precision) if present else ():
            found[f"{stage}/{score.__name__}"] = torch.stack([score(*c) for c in curves]).mean()
        for name, totals in ("precision", got.clamp(min=1e-9)), ("recall", had):
            found |= {f"{stage}/{name}/{self.names[n]}": hits[n] / totals[n] for n in present}
        return found

    def calibration(
        self, logits: Tensor, labels: Labels, population: Population | None = None
    ) -> TemperatureScaling:
        return TemperatureScaling.deferred(partial(_calibrate, logits, _has(labels)))

    def calibrated(self, calibration: TemperatureScaling) -> Self:
        return replace(self, thresholds=calibration.values.get("thresholds"))

    def columns(
        self, predicted: np.ndarray, given: Labels, keeps: np.ndarray, values: Sequence[Any]
    ) -> dict[str, Any]:
        has, tags = _has(given).numpy(), np.array(values, object)
        gets = np.where(keeps[:, None], has, self.chosen(torch.from_numpy(predicted)))
        labels = pd.Series([tags[row].tolist() for row in has], dtype=object)
        return {
            "prediction": pd.Series([tags[row].tolist() for row in gets], dtype=object).array,
            **{f"p_{name}": column for name, column in zip(self.names, predicted.T, strict=True)},
            "label": labels.where(given.classes.numpy() >= 0, None).array,
        }

    def shares(self, logits: Tensor) -> Tensor:
        probabilities = logits.sigmoid()
        none = (1 - probabilities).prod(dim=1, keepdim=True)
        return normalize(torch.cat([probabilities, none], dim=1), p=1)

    def counts(self, logits: Tensor) -> list[int]:
        return self.chosen(logits.sigmoid()).sum(dim=0).tolist()

    def doubts(self, logits: Tensor) -> Tensor:
        return (logits.sigmoid() * (-logits).sigmoid()).sum(dim=1)

    def differ(self, first: Tensor, second: Tensor) -> Tensor:
        return (self.chosen(first.sigmoid()) != self.chosen(second.sigmoid())).any(dim=1)

    def suspects(
        self, logits: Tensor, labels: Labels, values: Sequence[Any]
    ) -> tuple[Tensor, dict[str, Any]]:
        """A tag that is far less likely here than elsewhere, or an absent one that seems sure."""
        probabilities, has = logits.sigmoid(), _has(labels)
        support = (probabilities / self.usual).where(has, (1 - probabilities) / (1 - self.usual))
        is_doubted = (LEAST_ODDS * support < 1) & (has | (probabilities > _SURE))
        rows, tags = is_doubted.nonzero()[support[is_doubted].argsort(stable=True)].T
        return rows, {
            "tag": pd.Series(values).array[tags.numpy()],
            "is_given": has[rows, tags].numpy(),
            "p_tag": probabilities[rows, tags].numpy(),
        }


def _has(labels: Labels) -> Tensor:
    assert labels.values is not None
    return labels.values


@torch.inference_mode(False)
@torch.enable_grad()
def _calibrate(logits: Tensor, has: Tensor) -> dict[str, Any]:
    """One temperature, a bias for each tag (Platt 1999), and thresholds.

    A threshold gives its tag to as many of these nodes as have it, or to more if that is likelier.
    """
    logits, truth = logits.cpu().double().clone(), has.cpu().double()

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        unknowns = torch.tensor(point, requires_grad=True)
        scaled = logits / unknowns[0].exp() + unknowns[1:]
        value = binary_cross_entropy_with_logits(scaled, truth, reduction="sum")
        value = (value + unknowns.square().sum() / 2) / len(truth)
        return value.item(), torch.autograd.grad(value, unknowns)[0].numpy()

    best = torch.from_numpy(
        minimize(loss, np.zeros(1 + truth.shape[1]), jac=True, method="L-BFGS-B").x
    )
    ranked = (logits / best[0].exp() + best[1:]).sigmoid().sort(dim=0, descending=True).values
    ranked = torch.cat([torch.ones_like(ranked[:1]), ranked, torch.zeros_like(ranked[:1])])
    around = ranked.gather(0, truth.sum(dim=0).long() + torch.tensor([[0], [1]]))
    return {
        "temperature": float(best[0].exp()),
        "class_offsets": best[1:].tolist(),
        "thresholds": around.mean(dim=0).clamp(max=0.5).tolist(),
    }
