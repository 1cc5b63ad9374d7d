"""What held-out labels say of the predictions for the other nodes, or why they say nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from scipy.special import stdtrit
from torch import Tensor

from graph_reg.data import NodeData
from graph_reg.graph import Labels
from graph_reg.metrics.scores import (
    headline,
    inflation,
    overall_scores,
    ranking_curve,
    score_interval,
    score_variance,
)
from graph_reg.tables.table import listing
from graph_reg.validation.comparison import Comparison
from graph_reg.validation.held_out import LEAST_IN_A_TYPICAL_CLASS, HeldOut, typical_class_size

T = TypeVar("T")
LEAST_LABELS = 5
"""Of a class, for its precision, its recall or its ranking."""
# With fewer in either class, holding one out moves the model so far that it ranks the wrong way.
_LEAST_FOR_ROC_AUC = 10
_LEAST_VALUES = 30
_LEAST_GROUPS, _BLOCKS = 5, 20
# For labelled nodes that are of another kind than the rest, by benchmarks/real_labels.py: how far
# the score may fall beyond chance, and how much further with each point of `HeldOut.shift`.
_ALLOWANCE, _ALLOWANCE_BY_SHIFT = 0.02, 0.5
# Beyond this shift, or if weights move the score further, the labels do not reach the others.
_MOST_SHIFT, _MOST_CORRECTION = 0.2, 0.1
# The other classes are rare if one has this share.
_DOMINANT = 0.8
_MOST_RANKINGS = 3
_RANDOM_TEST = "To get one, label some nodes that are drawn at random, and run graph-reg test."


@dataclass(frozen=True, eq=False)
class Assessment:
    """Figures for the other nodes come from these `labels`, `logits` and `weights`.

    Args:
        weights: For each label, unless they count alike.
        plain: The labels' logits before any correction or weight for the classes.
        summary: As a run's result has it. Its `estimate` is None if no figure can be trusted.
    """

    labels: Labels
    logits: Tensor
    weights: Tensor | None
    plain: Tensor
    summary: dict[str, Any]


def assess(
    data: NodeData,
    comparison: Comparison,
    plain: HeldOut,
    final: HeldOut,
    shares: dict[str, float] | None,
) -> Assessment:
    """Score the `final` outputs, for other nodes whose classes are taken to have these `shares`.

    The `plain` outputs are those before any correction or weight for the classes.
    """
    labels, score = final.labels, data.target.headline
    summary: dict[str, Any] = {
        "differences": comparison.sentences,
        "held_out": final.design.description,
        "has_enough_labels": _has_enough(labels, data.num_classes),
        "estimate": None,
    }

    def withheld(reason: str) -> Assessment:
        return Assessment(labels, final.logits, None, plain.logits, summary | {"withheld": reason})

    if data.task == "ranking":  # Of course the cases are unlike the other nodes.
        summary["differences"] = []
        return withheld("To get one, also label nodes that are no case, and fit again.")
    if not summary["has_enough_labels"]:
        if labels.values is not None:
            return withheld(
                f"Too few labels were held out. To get one, label at least {_LEAST_VALUES} nodes "
                "that differ, and fit Auto."
            )
        return withheld(
            f"Too few labels of some class were held out. To get one, label at least "
            f"{_LEAST_FOR_ROC_AUC} of each class, and fit Auto."
        )
    if objection := _objection(comparison, plain):
        may_refold = len(final.design.folds) == 1 and not comparison.objection
        further = " Or fit Auto, which can hold labels out in other ways." if may_refold else ""
        return withheld(f"{objection} {_RANDOM_TEST}{further}")

    if labels.values is not None:
        if comparison.columns or comparison.time:  # How far a score then falls is not known.
            return withheld(f"The other nodes are unlike the labelled ones. {_RANDOM_TEST}")
        summary |= {"estimate": _estimate_of_values(data, comparison, final), "top_ranked": []}
        return Assessment(labels, final.logits, None, plain.logits, summary)

    weights = final.weights(shares) if shares or comparison.is_of_another_kind else None
    value = overall_scores(final.logits, labels.classes, data.class_names, weights)[score]
    effect = _design_effect(data, final, weights, value)
    low, high = score_interval(score, value, labels.classes, data.num_unlabelled, effect)
    if comparison.is_of_another_kind:
        unweighted = overall_scores(final.logits, labels.classes, data.class_names)[score]
        if plain.shift > _MOST_SHIFT or abs(value - unweighted) > _MOST_CORRECTION:
            return withheld(
                f"The model finds the other nodes too unlike the labels. {_RANDOM_TEST}"
            )
        allowance = _ALLOWANCE + _ALLOWANCE_BY_SHIFT * plain.shift
        # That the model is surer of nodes of another kind is no proof that it is right.
        low = round(max(low - allowance - max(value - unweighted, 0), 0), 4)
        high = round(min(high + allowance / 2, 1), 4)
    summary["estimate"] = {"score": score, "value": value, "interval": [low, high]}
    summary["top_ranked"] = _top_ranked(data, final, weights)
    summary |= {"assumed_shares": shares, "assumed_steady": comparison.time and comparison.time[0]}
    return Assessment(labels, final.logits, weights, plain.logits, summary)


def _estimate_of_values(data: NodeData, comparison: Comparison, held: HeldOut) -> dict[str, Any]:
    """For tags or a number. A jackknife over blocks of labels gives the interval."""
    score, count, groups = held.target.headline, len(held.labels), held.design.groups
    units = np.random.default_rng(0).permutation(count) if groups is None else groups
    scores = _jackknife(
        units, lambda rest: held.target.overall_scores(held.logits[rest], held.labels.select(rest))
    )
    value = held.target.overall_scores(held.logits, held.labels)[score]
    variance = _variance([each.get(score, value) for each in scores], units)
    radius = 1.96 * float(variance * inflation(count, data.num_unlabelled)) ** 0.5
    allowance = _ALLOWANCE * (1 + comparison.is_of_another_kind)
    low = value - radius - allowance
    interval = [low if score == "r2" else max(low, 0), min(value + radius + _ALLOWANCE, 1)]
    return {"score": score, "value": value, "interval": [round(end, 4) for end in interval]}


def _jackknife(units: np.ndarray, score: Callable[[Tensor], T]) -> list[T]:
    """The score without each block of whole units. It gets a mask of the other labels."""
    _, units, sizes = np.unique(units, return_inverse=True, return_counts=True)
    blocks = torch.from_numpy(sizes.argsort().argsort()[units] % _BLOCKS)
    return [score(blocks != block) for block in blocks.unique()]


def _variance(values: list[float], units: np.ndarray) -> float:
    """From a `_jackknife`, and larger if that rests on few units."""
    degrees = min(len(values), _effective_count(np.unique(units, return_counts=True)[1])) - 1
    return np.var(values) * (len(values) - 1) * (stdtrit(degrees, 0.975) / 1.96) ** 2


def _has_enough(labels: Labels, num_classes: int) -> bool:
    classes = labels.classes
    if labels.values is not None:
        return len(labels) >= _LEAST_VALUES and bool((labels.values != labels.values[:1]).any())
    if headline(num_classes) == "roc_auc":
        return bool(classes.bincount(minlength=2).min() >= _LEAST_FOR_ROC_AUC)
    return typical_class_size(classes) >= LEAST_IN_A_TYPICAL_CLASS


def _objection(comparison: Comparison, plain: HeldOut) -> str | None:
    """Why no score of these held-out labels can be trusted."""
    design = plain.design
    if reason := comparison.objection or comparison.flattery(design.folds):
        return reason
    if design.groups is not None and _effective_count(np.bincount(design.groups)) < _LEAST_GROUPS:
        return "The labels lie in too few groups."
    # A model ignores the words that it has never seen, so its outputs do not show that they matter.
    if comparison.foreign and not design.description:
        return f"Hardly any labelled node is like the others in {listing(comparison.foreign, 5)}."
    if comparison.time and (comparison.columns or plain.has_shifted(standard_errors=2)):
        return f"The nodes change with {comparison.time[0]}, and what marks a class may change too."
    return None


def _effective_count(sizes: Any) -> float:
    """How many equal parts would say as much as parts of these sizes (Kish 1965)."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def _design_effect(data: NodeData, held: HeldOut, weights: Tensor | None, value: float) -> float:
    """The score's variance over that from a random sample of as many labels."""
    classes, groups, score = held.labels.classes, held.design.groups, headline(data.num_classes)
    weights = torch.ones(len(classes)) if weights is None else weights
    # ROC AUC does not depend on the classes' shares, and so only on weights within a class.
    means = classes.bincount(weights) / classes.bincount() if score == "roc_auc" else None
    effect = len(classes) / _effective_count(weights if means is None else weights / means[classes])
    if groups is None:
        return effect
    # The nodes of a group are right or wrong together. A jackknife over groups shows how much.
    if value in (0, 1):  # Then it shows nothing, and each group counts as one label.
        return len(classes) / _effective_count(np.unique(groups, return_counts=True)[1])

    def without_block(rest: Tensor) -> float:
        some = weights[rest] / weights[rest].mean()
        return overall_scores(held.logits[rest], classes[rest], data.class_names, some).get(
            score, 0.5
        )

    variance = _variance(_jackknife(groups, without_block), groups)
    return max(effect, float(variance / score_variance(score, value, classes)))


def _top_ranked(data: NodeData, held: HeldOut, weights: Tensor | None) -> list[dict[str, Any]]:
    """For each rare class: the precision among as many top-ranked nodes as have that class."""
    classes, probabilities, found = held.labels.classes, held.logits.double().softmax(dim=1), []
    weights = torch.ones(len(classes)) if weights is None else weights
    shares = classes.bincount(weights, minlength=data.num_classes) / weights.sum()
    if shares.max() < _DOMINANT:
        return []
    for rare in shares.argsort(descending=True, stable=True)[1 : 1 + _MOST_RANKINGS].tolist():
        is_rare, ranks = classes == rare, probabilities[:, rare]
        if is_rare.sum() < LEAST_LABELS:
            continue
        true, false = ranking_curve(ranks, weights * is_rare, weights * ~is_rare)
        precision = float(np.interp(true[-1], true + false, true) / true[-1])
        order = ranks.argsort(descending=True)
        top = weights[order][weights[order].cumsum(0) - weights[order] < true[-1]]
        count = round(float(shares[rare]) * data.num_unlabelled)
        effect = len(top) / _effective_count(top)
        found.append(
            {
                "class": data.class_names[rare],
                "share": round(float(shares[rare]), 4),
                "count": count,
                "precision": round(precision, 4),
                "interval": score_interval("acc", precision, top, count, effect),
            }
        )
    return found
