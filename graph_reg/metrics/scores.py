"""Scores of predictions, and how far they can be trusted."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import nll_loss, pad

from graph_reg.core.errors import GraphRegError
from graph_reg.graph import Graph
from graph_reg.metrics.losses import log_softmax

TITLES = {
    "acc": "accuracy",
    "balanced_acc": "balanced accuracy",
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "r2": "R²",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
}
CHEAP_SCORES = ("loss", "acc", "balanced_acc", "macro_f1", "micro_f1", "r2")
"""Those that every epoch gets, as far as its labels have them."""
_Z = 1.96
# The folds' models share most of their labels, so their mistakes are not independent.
_INFLATION = 1.25
# The final model has more labels than a fold's, and may make this share fewer mistakes.
_GAIN = 0.05


def title_of(score: str, setting: str = "metric") -> str:
    """What to call a score such as `acc` or `recall/fraud`. Any other name is refused."""
    if of_class := re.fullmatch(r"(precision|recall)[/_](.+)", score):
        return f"{of_class[1]} of {of_class[2]}"
    if score not in TITLES:
        raise GraphRegError(
            f"{setting} is {score!r}; choose one of {', '.join(TITLES)}, precision/<class> or "
            "recall/<class>."
        )
    return TITLES[score]


def formatted(score: str, value: float, digits: int = 1) -> str:
    return f"{value:.{digits + 2}f}" if score == "r2" else f"{value:.{digits}%}"


def check_monitor_name(monitor: str, setting: str = "monitor") -> str:
    if not monitor.startswith("val/"):
        raise GraphRegError(
            f"{setting} is {monitor!r}; choose a validation score, such as val/acc."
        )
    if monitor != "val/loss":
        title_of(monitor.removeprefix("val/"), f"The score in {setting}")
    return monitor


def headline(num_classes: int) -> str:
    """The score to judge by. With two classes one is often rare, which accuracy would hide."""
    return "roc_auc" if num_classes == 2 else "acc"


def confusion_matrix(
    predictions: Tensor, classes: Tensor, num_classes: int, weights: Tensor | None = None
) -> Tensor:
    """Counts with a row for each true class and a column for each predicted one."""
    cells = torch.add(predictions, classes, alpha=num_classes)
    return torch.bincount(cells, weights, minlength=num_classes**2).view(num_classes, num_classes)


def balanced_accuracy(confusion: Tensor) -> Tensor:
    """The mean recall of the classes that occur."""
    return (confusion.diagonal() / confusion.sum(1)).nanmean()


def macro_f1(confusion: Tensor) -> Tensor:
    """The mean F1 of the classes that occur or are predicted.

    This runs every epoch, where torchmetrics' version would cost as much as a forward pass.
    """
    return (2 * confusion.diagonal() / (confusion.sum(0) + confusion.sum(1))).nanmean()


def ranking_curve(ranks: Tensor, positives: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
    """The true and the false positives above each threshold on the `ranks`, starting from none.

    Each node counts as so much of a positive, and as so much of a negative.
    """
    ordered, order = ranks.sort(descending=True)
    ends = ordered.unique_consecutive(return_counts=True)[1].cumsum(0) - 1
    true, false = (pad(each[order].cumsum(0)[ends], (1, 0)) for each in (positives, negatives))
    return true, false


def roc_auc(true: Tensor, false: Tensor) -> Tensor:
    """The area under a `ranking_curve`."""
    return torch.trapezoid(true, false) / (true[-1] * false[-1])


def average_precision(true: Tensor, false: Tensor) -> Tensor:
    """The mean of the precision at each positive, from a `ranking_curve`."""
    return true.diff() @ (true / (true + false))[1:] / true[-1]


def node_homophily(graph: Graph, labels: Tensor) -> Tensor:
    """The share of each node's labelled neighbours that have its class; NaN if that is unknown."""
    sources, targets = labels[graph.edge_index]
    known = (sources >= 0) & (targets >= 0)
    nodes = graph.edge_index[1]
    same = torch.bincount(nodes[known & (sources == targets)], minlength=graph.num_nodes)
    return same / torch.bincount(nodes[known], minlength=graph.num_nodes)


def scores(
    stage: str,
    logits: Tensor,
    classes: Tensor,
    class_weights: Tensor | None = None,
    weights: Tensor | None = None,
) -> dict[str, Tensor]:
    """The loss, both accuracies and macro-F1, under the names that they are logged by.

    The loss follows the `class_weights`, and the others the nodes' `weights`, whose mean is 1.
    """
    confusion = confusion_matrix(logits.argmax(dim=1), classes, logits.shape[1], weights)
    return {
        f"{stage}/loss": nll_loss(log_softmax(logits), classes, class_weights),
        f"{stage}/acc": confusion.trace() / len(classes),
        f"{stage}/balanced_acc": balanced_accuracy(confusion),
        f"{stage}/macro_f1": macro_f1(confusion),
    }


def class_scores(
    stage: str, logits: Tensor, classes: Tensor, names: Sequence[str], weights: Tensor | None = None
) -> dict[str, Tensor]:
    """ROC AUC, average precision, and the precision and recall of each class that occurs.

    The first two rank one class against the rest. They are the mean over the classes or, if there
    are just two, those of the rarer one.
    """
    confusion = confusion_matrix(logits.argmax(dim=1), classes, len(names), weights)
    sizes, hits, values = confusion.sum(1), confusion.diagonal(), {}
    present = sizes.nonzero().flatten().tolist()
    if len(present) > 1:
        probabilities = logits.double().softmax(dim=1)
        ranked = [1 - int(sizes[0] < sizes[1])] if len(names) == 2 else present
        counts = torch.ones_like(probabilities[:, 0]) if weights is None else weights
        curves = [
            ranking_curve(probabilities[:, n], counts * (classes == n), counts * (classes != n))
            for n in ranked
        ]
        for score in roc_auc, average_precision:
            each = [score(*curve) for curve in curves]
            values[f"{stage}/{score.__name__}"] = torch.stack(each).mean().float()
    for name, totals in ("precision", confusion.sum(0).clamp(min=1e-9)), ("recall", sizes):
        values |= {f"{stage}/{name}/{names[n]}": hits[n] / totals[n] for n in present}
    return values


def overall_scores(
    logits: Tensor, classes: Tensor, names: Sequence[str], weights: Tensor | None = None
) -> dict[str, float]:
    """Those in `TITLES` that the classes define."""
    found = scores("", logits, classes, None, weights)
    found |= class_scores("", logits, classes, names, weights)
    return {name: round(float(found[f"/{name}"]), 7) for name in TITLES if f"/{name}" in found}


def score_variance(score: str, value: Any, classes: Tensor) -> Any:
    """That of `acc`, or of two classes' `roc_auc` (Newcombe 2006), on a random sample."""
    count = len(classes)
    if score == "acc":
        return value * (1 - value) / count
    pairs = max(1, int(classes.sum()) * int((1 - classes).sum()))
    overlap = (1 - value) / (2 - value) + value / (1 + value)
    return value * (1 - value) / pairs * (1 + (count / 2 - 1) * overlap)


def inflation(count: int, others: int) -> float:
    """From the variance of a score on so many labels to that of its gap from so many others'."""
    return _INFLATION * (1 + count / max(count, others))


def score_interval(
    score: str, estimate: float, classes: Tensor, others: int, design_effect: float = 1.0
) -> list[float]:
    """A 95% interval for `acc`, or two classes' `roc_auc`, on so many `others` (Wilson 1927).

    It holds the scores under which the estimate, from labels of these `classes`, is no surprise.
    Its variance is `design_effect` times that of a random sample.
    """
    scores, count = np.linspace(0, 1, 2001), len(classes)
    variance = design_effect * score_variance(score, scores, classes)
    variance *= inflation(count, others)
    kept = scores[np.abs(scores - estimate) <= _Z * np.sqrt(variance) + scores[1]]
    return [round(float(kept[0]), 4), round(float(kept[-1] + _GAIN * (1 - kept[-1])), 4)]
