"""What every kind of label defines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from graph_reg.graph import Labels
from graph_reg.metrics.calibration import Population, TemperatureScaling
from graph_reg.metrics.scores import TITLES

Scores = dict[str, Tensor]


@dataclass(frozen=True)
class Target(ABC):
    """The loss, the scores, the calibration and the output columns of one kind of label.

    A model gives *logits*, with a column for each of the `names`. For a number that is the number
    itself, standardised. Logits that go with some `labels` have a row for each of those.

    Example:
        >>> data.target.task, data.target.headline
        ('classes', 'acc')
    """

    names: list[str]

    task: ClassVar[str]
    """As the setting `task` has it."""
    loss_name: ClassVar[str]
    epoch_score: ClassVar[str]
    """The one of `cheap_scores` that progress is shown by."""

    @classmethod
    def fit(cls, names: list[str], seen: Labels) -> Self:
        return cls(names)

    def state(self) -> dict[str, Any]:
        return {"task": self.task, **vars(self)}

    # Training.

    def to_learn(self, labels: Labels, is_open: Tensor) -> Labels:
        """What a model is fitted to, given which nodes need a prediction."""
        return labels

    @abstractmethod
    def encoded(self, labels: Labels) -> Tensor:
        """The `means` of a perfect model."""

    @abstractmethod
    def losses(self, logits: Tensor, labels: Labels) -> Tensor:
        """Each label's. Logits of shape (labels, models, columns) give one for each model."""

    def loss(self, logits: Tensor, labels: Labels) -> Tensor:
        """The mean loss on these labels, given the logits of all nodes."""
        return self.losses(logits.index_select(0, labels.nodes), labels).mean()

    @abstractmethod
    def means(self, logits: Tensor) -> Tensor:
        """What can be averaged: probabilities, or the standardised number."""

    @abstractmethod
    def logits(self, means: Tensor) -> Tensor:
        """The inverse of `means`."""

    @property
    def usual(self) -> Tensor:
        """The `means` of a node of which nothing is known."""
        return torch.zeros(len(self.names))

    def marks(self, labels: Labels, num_nodes: int) -> Tensor:
        """A row for each node, to spread along the edges. It is 0 where there is no label."""
        rows = self.encoded(labels) - self.usual.to(labels.nodes.device)
        rows = torch.cat([rows, torch.ones_like(rows[:, :1])], dim=1)
        return rows.new_zeros(num_nodes, rows.shape[1]).index_copy_(0, labels.nodes, rows)

    def mean_of_marks(self, sums: Tensor) -> Tensor:
        """The `means` of the labels whose `marks` went into these sums."""
        return sums[:, :-1] / sums[:, -1:].clamp_min(1e-20) + self.usual

    # Scoring. `weights` has one for each label, with a mean of 1.

    @property
    @abstractmethod
    def shown_scores(self) -> list[str]:
        """Those that tables compare models by."""

    @property
    def headline(self) -> str:
        """The one to judge by."""
        return self.shown_scores[0]

    @abstractmethod
    def cheap_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores:
        """Those that every epoch gets, the loss among them."""

    @abstractmethod
    def further_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> Scores: ...

    def all_scores(
        self, stage: str, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> dict[str, float]:
        found = self.cheap_scores(stage, logits, labels, weights)
        found |= self.further_scores(stage, logits, labels, weights)
        return {name: float(value) for name, value in found.items()}

    def overall_scores(
        self, logits: Tensor, labels: Labels, weights: Tensor | None = None
    ) -> dict[str, float]:
        """Those in `TITLES` that the labels define."""
        found = self.all_scores("", logits, labels, weights)
        return {name: round(found[f"/{name}"], 7) for name in TITLES if f"/{name}" in found}

    def test_scores(
        self, logits: Tensor, labels: Labels, calibration: TemperatureScaling
    ) -> dict[str, Any]:
        """Given uncalibrated logits."""
        return self.calibrated(calibration).all_scores("test", calibration(logits), labels)

    # Predicting, from calibrated logits.

    @abstractmethod
    def calibration(
        self, logits: Tensor, labels: Labels, population: Population | None = None
    ) -> TemperatureScaling:
        """From the logits of labels that the model did not train on."""

    def calibrated(self, calibration: TemperatureScaling) -> Self:
        """With the thresholds or the interval that the calibration has found."""
        return self

    def served(self, logits: Tensor) -> Tensor:
        """What a call of the trained model returns."""
        return logits

    def predicted(self, logits: Tensor) -> Tensor:
        """What `trainer.predict` returns."""
        return self.means(logits)

    @abstractmethod
    def columns(
        self, predicted: np.ndarray, given: Labels, keeps: np.ndarray, values: Sequence[Any]
    ) -> dict[str, Any]:
        """Those of `predictions.csv`, but for the id and the split.

        Args:
            given: A label for each node, of class -1 if it has none.
            keeps: Marks the nodes whose label is also their prediction.
            values: The `names` in the user's own types.
        """

    # Looking into predictions.

    @abstractmethod
    def shares(self, logits: Tensor) -> Tensor:
        """Rows that add up to 1, by whose means two sets of nodes can be compared."""

    def counts(self, logits: Tensor) -> list[int]:
        """How many of these nodes get each of the `names`."""
        return logits.argmax(dim=1).bincount(minlength=len(self.names)).tolist()

    @abstractmethod
    def doubts(self, logits: Tensor) -> Tensor:
        """How much each node would gain from a label."""

    @abstractmethod
    def differ(self, first: Tensor, second: Tensor) -> Tensor:
        """For each node, whether these two logits amount to different predictions."""

    def strength(self, logits: Tensor, column: int) -> float:
        """How much one node's logits speak for that column: the log-odds, or the number."""
        return float(logits[column])

    def from_strength(self, strength: float) -> float:
        """The probability, or the number in the user's units."""
        return float(expit(strength))

    @abstractmethod
    def suspects(
        self, logits: Tensor, labels: Labels, values: Sequence[Any]
    ) -> tuple[Tensor, dict[str, Any]]:
        """The labels that the evidence speaks against, the worst first: their rows, and why."""


def weighted_mean(values: Tensor, weights: Tensor | None) -> Tensor:
    """Over the first dimension."""
    return values.mean(dim=0) if weights is None else weights.to(values) @ values / len(values)


def with_models(rows: Tensor, logits: Tensor) -> Tensor:
    """Rows for each label, in the shape of logits that may be those of several models."""
    return (rows[:, None] if logits.dim() == 3 else rows).expand_as(logits)
