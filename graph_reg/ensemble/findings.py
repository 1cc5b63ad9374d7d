"""The scores of a cross-validation and of the simple baselines, as a run's result holds them."""

from typing import Any

from torch import Tensor

from graph_reg.data import NodeDataModule
from graph_reg.ensemble.blending import Blend
from graph_reg.ensemble.linear import OwnColumns
from graph_reg.ensemble.member import Member
from graph_reg.ensemble.propagation import MajorityClass, Propagation
from graph_reg.ensemble.task import Task
from graph_reg.ensemble.validation import Validated, cross_validate
from graph_reg.graph import Labels
from graph_reg.metrics.scores import class_scores, headline, overall_scores, score_interval, scores

# With fewer labels in a typical class, a fold's model is too unlike the final one to speak for it.
LEAST_LABELS_FOR_ESTIMATE = 3


def baselines_for(task: Task) -> list[Member]:
    return [
        each for each in (MajorityClass(), OwnColumns(), Propagation()) if each.applies_to(task)
    ]


def of_members(
    tried: list[Validated], blend: Blend, labels: Labels, names: list[str]
) -> dict[str, Any]:
    rows = [
        {"member": each.member.title, "weight": round(weight, 4), "seconds": round(each.seconds, 2)}
        | overall_scores(each.out_of_fold, labels.classes, names)
        for each, weight in zip(tried, blend.weights, strict=True)
    ]
    return {"members": rows}


def of_baselines(
    tried: list[Validated], task: Task, labels: Labels, folds: Tensor, names: list[str]
) -> dict[str, Any]:
    done, found = {type(each.member): each for each in tried}, {}
    for baseline in baselines_for(task):
        validated = done.get(type(baseline)) or cross_validate(baseline, task, labels, folds, 0)
        found[baseline.title] = overall_scores(validated.out_of_fold, labels.classes, names)
    return {"baselines": {"val": found}}


def of_blend(logits: Tensor, data: NodeDataModule) -> dict[str, Any]:
    """The out-of-fold scores, under the names of validation scores, and the estimate."""
    classes, names = data.seen_labels.classes, data.class_names
    score = headline(len(names))
    found = scores("val", logits, classes) | class_scores("val", logits, classes, names)
    values: dict[str, Any] = {name: float(value) for name, value in found.items()}
    values["estimate"] = None
    has_enough = classes.bincount()[classes].median() >= LEAST_LABELS_FOR_ESTIMATE
    if f"val/{score}" in values and has_enough and not data.has_chosen_labels:
        value = round(values[f"val/{score}"], 7)
        interval = score_interval(score, value, classes, data.num_unlabelled)
        values["estimate"] = {"score": score, "value": value, "interval": interval}
    return values
