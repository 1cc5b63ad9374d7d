"""One class for each node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from graph_reg.graph import Labels
from graph_reg.metrics.calibration import Population, TemperatureScaling
from graph_reg.metrics.losses import log_softmax
from graph_reg.metrics.scores import class_scores, headline, scores
from graph_reg.targets.base import Scores, Target

# A label is doubted if the node's evidence favours another class by so much.
LEAST_ODDS = 3


@dataclass(frozen=True)
class Classes(Target):
    task = "classes"
    loss_name = "cross_entropy"
    epoch_score = "acc"

    def encoded(self, labels: Labels) -> Tensor:
        return one_hot(labels.classes, len(self.names)).float()

    def losses(self, logits: Tensor, labels: Labels) -> Tensor:
        rows = logits.flatten(0, -2)
        classes = labels.classes.repeat_interleave(len(rows) // max(1, len(labels)))
        return cross_entropy(rows, classes, reduction="none").view(logits.shape[:-1])

    def loss(self, logits: Tensor, labels: Labels) -> Tensor:
        return labels.cross_entropy(logits)

    def means(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=1)

    def logits(self, means: Tensor) -> Tensor:
        return torch.log(means + 0.01 / len(self.names))

    def log_distributions(self, logits: Tensor) -> Tensor:
        """What a regularizer compares between nodes."""
        return log_softmax(logits)

    def label_shares(self, labels: Labels) -> Tensor:
        """The mean of those distributions for perfect predictions of these labels."""
        known = labels.classes[labels.classes >= 0]  # A later graph may have classes that are new.
        return torch.bincount(known, minlength=len(self.names)) / len(labels)

    def marks(self, labels: Labels, num_nodes: int) -> Tensor:
        return labels.one_hot(num_nodes, len(self.names))

    def mean_of_marks(self, sums: Tensor) -> Tensor:
        return sums / sums.sum(dim=1, keepdim=True).clamp_min(1e-20)

    @property
    def shown_scores(self) -> list[str]:
        return ["acc", "balanced_acc", *["roc_auc", "average_precision"] * (len(self.names) == 2)]

    @property
    def headline(self) -> str:
        return headline(len(self.names))

    def cheap_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores:
        return scores(stage, logits, labels.classes, labels.class_weights, weights)

    def further_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores:
        return class_scores(stage, logits, labels.classes, self.names, weights)

    def test_scores(
        self, logits: Tensor, labels: Labels, calibration: TemperatureScaling
    ) -> dict[str, Any]:
        errors = calibration.errors("test", logits, labels.classes)
        return self.all_scores("test", calibration.decisive(logits), labels) | errors

    def calibration(
        self, logits: Tensor, labels: Labels, population: Population | None = None
    ) -> TemperatureScaling:
        return TemperatureScaling(logits, labels.classes, population)

    def columns(
        self, predicted: np.ndarray, given: Labels, keeps: np.ndarray, values: Sequence[Any]
    ) -> dict[str, Any]:
        classes, known = pd.Series(values), given.classes.numpy()
        chosen = np.where(keeps, known, predicted.argmax(axis=1))
        return {
            "prediction": classes.array[chosen],
            "confidence": predicted[np.arange(len(predicted)), chosen],
            **{f"p_{name}": column for name, column in zip(self.names, predicted.T, strict=True)},
            "label": classes.convert_dtypes().array.take(known, allow_fill=True),
        }

    def shares(self, logits: Tensor) -> Tensor:
        return logits.softmax(dim=1)

    def doubts(self, logits: Tensor) -> Tensor:
        return 1 - logits.softmax(dim=1).amax(dim=1)

    def differ(self, first: Tensor, second: Tensor) -> Tensor:
        return first.argmax(dim=1) != second.argmax(dim=1)

    def strength(self, logits: Tensor, column: int) -> float:
        others = logits.index_fill(0, torch.tensor(column), -torch.inf)
        return float(logits[column] - others.logsumexp(dim=0))

    def suspects(
        self, logits: Tensor, labels: Labels, values: Sequence[Any]
    ) -> tuple[Tensor, dict[str, Any]]:
        """That another class is likelier is not enough, as it nearly always is for a rare class."""
        probabilities, names = logits.softmax(dim=1), pd.Series(values).array
        support = probabilities / probabilities.mean(dim=0).clamp_min(1e-12)
        everyone, likelier = torch.arange(len(labels)), probabilities.argmax(dim=1)
        of_label, of_likelier = support[everyone, labels.classes], support[everyone, likelier]
        order = of_label.argsort(stable=True)
        rows = order[(of_likelier > LEAST_ODDS * of_label)[order]]
        given, likelier = labels.classes[rows], likelier[rows]
        return rows, {
            "label": names[given.numpy()],
            "likelier": names[likelier.numpy()],
            "p_label": probabilities[rows, given].numpy(),
            "p_likelier": probabilities[rows, likelier].numpy(),
        }
