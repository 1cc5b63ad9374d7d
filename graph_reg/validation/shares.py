"""The classes' shares of the unlabelled nodes, if the labels look picked by class."""

import math

from torch import Tensor
from torch.nn.functional import normalize

from graph_reg.ensemble.propagation import class_shares as shares_of_labels
from graph_reg.graph import Labels
from graph_reg.metrics.calibration import TemperatureScaling, completed_shares
from graph_reg.validation.comparison import LEAST_OTHERS, Comparison
from graph_reg.validation.held_out import LEAST_IN_A_TYPICAL_CLASS, HeldOut, typical_class_size

_MOST_STEPS, _LEAST_LABELS_FOR_STEPS = 30, 10
_CAUTIOUS_OFFSET = 0.25
_STANDARD_ERRORS = 2


def look_picked_by_class(comparison: Comparison, held: HeldOut) -> bool:
    """By their counts, by columns that differ as other shares would make them, or by the model."""
    if held.labels.values is not None:
        return False
    in_columns = bool(comparison.columns) and not comparison.is_of_another_kind
    has_signs = comparison.has_equal_classes or in_columns or held.has_shifted(standard_errors=4)
    has_enough = typical_class_size(held.labels.classes) >= LEAST_IN_A_TYPICAL_CLASS
    return has_signs and has_enough and len(comparison.others) >= LEAST_OTHERS


def correction(
    comparison: Comparison, held: HeldOut, trained: Labels, given: dict[str, float]
) -> TemperatureScaling:
    """What adapts calibrated logits to the `given` shares. It estimates those that are NaN."""
    own, others = (
        each.double().softmax(dim=1).clamp_min(1e-12) for each in (held.logits, held.others)
    )
    prior = own.mean(dim=0)
    if held.design.description:  # Such folds learn other shares than the final model.
        prior = shares_of_labels(trained, len(given)).double()
    # Further steps take it that the shares are all that differs, and must know their own error.
    is_known = held.labels.classes.bincount(minlength=len(given)).min() >= _LEAST_LABELS_FOR_STEPS
    steps = _MOST_STEPS if is_known and not comparison.is_of_another_kind else 1
    shares = completed_shares(given, _estimate(own, held.labels.classes, others, prior, steps))
    offsets = (shares / prior).log()
    if comparison.is_of_another_kind and all(map(math.isnan, given.values())):
        # The model may already have seen in the columns why the shares differ.
        offsets = offsets.clamp(-_CAUTIOUS_OFFSET, _CAUTIOUS_OFFSET)
    return TemperatureScaling.from_values(
        {
            "temperature": 1.0,
            "class_offsets": offsets.tolist(),
            "class_shares": dict(zip(given, shares.tolist(), strict=True)),
        }
    )


def _estimate(
    of_labels: Tensor, classes: Tensor, of_others: Tensor, prior: Tensor, steps: int
) -> Tensor:
    """The others' class shares, from both sets' probabilities (after Saerens et al. 2002).

    The first step takes each class's mean probability. Further ones overshoot where classes are
    hard to tell apart, so they stop once the labels, weighted by the shares, might be the others,
    or come no closer to that.

    Args:
        prior: The shares that the probabilities assume.
    """
    shares, sizes = of_others.mean(dim=0), classes.bincount(minlength=len(prior))
    closest, least_gap = shares, math.inf
    for _ in range(steps - 1):
        own, others = (normalize(rows * shares / prior, p=1) for rows in (of_labels, of_others))
        weights = normalize((shares / sizes)[classes], p=1, dim=0)
        means = own.new_zeros(len(prior), len(prior)).index_add(0, classes, own) / sizes[:, None]
        variance = weights.square() @ (own - means[classes]).square()
        variance += others.var(dim=0, correction=0) / len(others)
        expected, found = weights @ own, others.mean(dim=0)
        gap = float(((found - expected).square() / variance.clamp_min(1e-12)).mean())
        if gap >= least_gap:
            break
        closest, least_gap = shares, gap
        if gap < _STANDARD_ERRORS**2:
            break
        shares = normalize(shares * found / expected, p=1, dim=0).clamp_min(1e-6)
    return closest
