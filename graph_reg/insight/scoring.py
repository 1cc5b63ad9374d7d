"""What a run's result says beside its own scores: the simple baselines, and Auto's estimate."""

from typing import Any

from graph_reg.data import NodeDataModule
from graph_reg.ensemble import Task
from graph_reg.ensemble.fitting import CrossValidation, baselines_for
from graph_reg.graph import Labels
from graph_reg.insight.fitted import FittedModel
from graph_reg.metrics.scores import class_scores, headline, overall_scores, score_interval, scores

# With fewer labels in a typical class, a fold's model is too unlike the final one to speak for it.
LEAST_LABELS_FOR_ESTIMATE = 3


def baseline_scores(model: FittedModel, held_out: Labels) -> dict[str, dict[str, float]]:
    """What the simple baselines score on these labels, if they learn from the model's own."""
    task, labels, found = Task.of(model.data), model.labels, {}
    for baseline in baselines_for(task):
        logits = baseline.logits(task, labels, baseline.fit(task, labels), held_out.nodes)
        found[baseline.title] = overall_scores(logits, held_out.classes, model.data.class_names)
    return found


def comparison(model: FittedModel, result: dict[str, Any]) -> dict[str, Any]:
    """What a fit on the user's own graph adds to its `result`."""
    data = model.data
    counts = zip(data.class_names, model.class_counts(), strict=True)
    found: dict[str, Any] = {
        "never_predicted": [name for name, count in counts if count == 0],
        "chosen_labels": data.has_chosen_labels,
    }
    if "val_acc" in result and "baselines" not in result:
        found["baselines"] = {"val": baseline_scores(model, data.val_labels)}
    return found


def cross_validated_scores(
    validation: CrossValidation, weights: list[float], data: NodeDataModule
) -> dict[str, Any]:
    """Those of the members, of the baselines and, as validation scores, of the blend."""
    logits, classes, names = validation.logits, validation.labels.classes, data.class_names
    own = scores("val", logits, classes) | class_scores("val", logits, classes, names)
    found = {name: float(value) for name, value in own.items()}
    members = [
        {"member": each.member.title, "weight": round(weight, 4), "seconds": round(each.seconds, 2)}
        | overall_scores(each.out_of_fold, classes, names)
        for each, weight in zip(validation.members, weights, strict=True)
    ]
    baselines = {
        each.member.title: overall_scores(each.out_of_fold, classes, names)
        for each in validation.baselines
    }
    score, estimate = headline(len(names)), None
    has_enough = classes.bincount()[classes].median() >= LEAST_LABELS_FOR_ESTIMATE
    if f"val/{score}" in found and has_enough and not data.has_chosen_labels:
        value = round(found[f"val/{score}"], 7)
        interval = score_interval(score, value, classes, data.num_unlabelled)
        estimate = {"score": score, "value": value, "interval": interval}
    return {
        "notes": validation.notes,
        "members": members,
        "baselines": {"val": baselines},
        **found,
        "estimate": estimate,
    }
