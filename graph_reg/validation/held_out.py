"""A model's outputs for labels that it never saw, beside those for the nodes that need them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from graph_reg.ensemble import Fold
from graph_reg.graph import Labels
from graph_reg.targets import Classes, Target

LEAST_IN_A_TYPICAL_CLASS = 3
"""With fewer labels, a fold's model is too unlike the final one to speak for it."""
_LEAST_SHIFT = 0.05
_MOST_BINS, _LABELS_A_BIN = 5, 25


def typical_class_size(classes: Tensor) -> int:
    """The median, over some labels, of the number of them in the same class."""
    return int(classes.bincount()[classes].median()) if len(classes) else 0


@dataclass(frozen=True, eq=False)
class Design:
    """How labels are held out.

    Args:
        folds: Those that hold them out.
        groups: For each held-out label, the number of its group, if they are not independent.
        description: How, as in "in whole communities". It is empty for random folds.
    """

    folds: list[Fold]
    groups: np.ndarray | None = None
    description: str = ""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Logits have the shape (nodes, classes).

    Args:
        labels: Those that the `design` has held out.
        logits: Theirs, each from a model that lacked it.
        others: The final model's logits for the nodes that need a prediction, or for a sample.
    """

    labels: Labels
    logits: Tensor
    others: Tensor
    design: Design
    target: Target = field(default_factory=lambda: Classes([]))

    def adjusted(self, adjust: Callable[[Tensor], Tensor]) -> "HeldOut":
        return replace(self, logits=adjust(self.logits), others=adjust(self.others))

    @property
    def shift(self) -> float:
        """The share of the probability that goes to other classes among the others, at least."""
        own, others = (self.target.shares(each).mean(dim=0) for each in (self.logits, self.others))
        return float((own - others).abs().sum() / 2)

    def has_shifted(self, standard_errors: float) -> bool:
        """Whether the model finds some class more or less common among the others."""
        own, others = (self.target.shares(each) for each in (self.logits, self.others))
        # A few labels may lack a class by chance, and then show none of its spread.
        spread = own.var(dim=0, correction=0).maximum(others.var(dim=0, correction=0))
        variance = spread * (1 / len(own) + 1 / len(others))
        gaps = (own.mean(dim=0) - others.mean(dim=0)).square()
        return bool((gaps > standard_errors**2 * variance).any()) and self.shift > _LEAST_SHIFT

    def weights(self, shares: dict[str, float] | None) -> Tensor:
        """For each label, with a mean of 1, so that together they are like the others.

        They then have about the others' spread of confidence, and any class `shares`.
        """
        classes, weights = self.labels.classes, torch.ones(len(self.labels), dtype=torch.float64)
        own, others = (self.target.shares(each).amax(dim=1) for each in (self.logits, self.others))
        count = min(max(len(classes) // _LABELS_A_BIN, 1), _MOST_BINS)
        edges = own.sort().values[torch.arange(1, count) * len(own) // count]
        wanted = torch.bucketize(others, edges).bincount(minlength=count) + 1
        margins = [(torch.bucketize(own, edges), wanted)]
        if shares:  # Both in turn, and the shares last, so that those hold exactly.
            by_class = classes, torch.tensor(list(shares.values()))
            margins = [by_class, *margins, by_class]
        for groups, totals in margins:
            weights = weights * totals[groups] / groups.bincount(weights)[groups]
        return weights / weights.mean()
