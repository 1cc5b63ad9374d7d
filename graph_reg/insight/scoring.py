"""What a run's result says beside its own scores: the simple baselines, and the estimate."""

import torch
from torch import Tensor

from graph_reg.core.threads import torch_threads_only
from graph_reg.data.class_settings import class_shares
from graph_reg.ensemble import Fold, Task
from graph_reg.ensemble.fitting import CrossValidation, Validated, baselines_for
from graph_reg.graph import Labels
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.suggestion import lacks_label
from graph_reg.insight.verdict import Result
from graph_reg.targets import Number, Target
from graph_reg.validation.comparison import Comparison
from graph_reg.validation.estimate import Assessment, assess
from graph_reg.validation.held_out import Design, HeldOut
from graph_reg.validation.shares import correction, look_picked_by_class


@torch_threads_only()
def baseline_scores(model: FittedModel, held_out: Labels) -> dict[str, dict[str, float]]:
    """What the simple baselines score on these labels, if they learn from the model's own."""
    task, found = Task.of(model.data), {}
    labels = task.target.to_learn(model.labels, torch.tensor(model.data.needs_prediction))
    for baseline in baselines_for(task):
        logits = baseline.logits(task, labels, baseline.fit(task, labels), held_out.nodes)
        found[baseline.title] = task.target.overall_scores(logits, held_out)
    return found


def scores_on_test(model: FittedModel) -> Result:
    """What `test` would add to the result, if the split has test labels."""
    labels = model.data.test_labels
    if len(labels) == 0:
        return {}
    found = model.target.all_scores("test", model.logits[labels.nodes], labels)
    return {name.replace("/", "_"): round(value, 7) for name, value in found.items()}


def assessment_of(model: FittedModel, stage: str) -> Assessment:
    """What the labels of the part `val` or `test` say of the predictions for the other nodes."""
    if stage == "val" and model.cross_validated:
        return model.cross_validated
    if stage not in model.assessments:
        model.assessments[stage] = _assess_part(model, stage)
    return model.assessments[stage]


def _assess_part(model: FittedModel, stage: str) -> Assessment:
    data, groups = model.data, model.data.provenance.stated.get("group")
    labels = data.test_labels if stage == "test" else data.val_labels
    labels = labels.select(~torch.isin(labels.nodes, model.labels.nodes))
    is_apart = data.has_marked_test or data.settings.get("train_per_class")
    stands_alone = stage == "test" and (is_apart or not lacks_label(data).any())
    if stands_alone:
        comparison = Comparison.of(data, labels, model.labels)
    else:  # The parts were drawn from the same labels, of which more show more.
        comparison = Comparison.of(data, data.seen_labels)
    fold = Fold(model.labels.nodes, labels.nodes)
    design = Design([fold], None if groups is None else groups[labels.nodes.numpy()])
    others, calibration = comparison.sample_of_others(labels), model.calibration.values
    final = HeldOut(labels, model.logits[labels.nodes], model.logits[others], design, model.target)
    offsets = torch.tensor(calibration.get("class_offsets", 0.0) if data.values is None else 0.0)
    plain, shares = final.adjusted(lambda logits: logits - offsets), calibration.get("class_shares")
    if look_picked_by_class(comparison, plain):
        unknown = class_shares(None, data.class_names)
        shares = (
            shares or correction(comparison, plain, model.labels, unknown).values["class_shares"]
        )
    elif stands_alone:  # Such a test shows the true shares, whatever the model has assumed.
        shares = None
    return assess(data, comparison, plain, final, shares)


def judgement(model: FittedModel, result: Result, stage: str) -> Result:
    """What a run on the user's own graph adds to its `result`, once that stage is scored."""
    data = model.data
    counts = zip(data.class_names, model.class_counts(), strict=True)
    found: Result = {
        "never_predicted": [name for name, count in counts if count == 0],
        "leaks": data.provenance.leaks,
    }
    if isinstance(model.target, Number):
        found |= {
            "is_tamed": bool(model.target.bend),
            "has_intervals": model.target.radius is not None,
        }
    if f"{stage}_loss" not in result or stage in result.get("assessment", {}):
        return found
    labels = data.test_labels if stage == "test" else data.val_labels
    added = {
        "baselines": baseline_scores(model, labels),
        "assessment": assessment_of(model, stage).summary,
    }
    return found | {key: result.get(key, {}) | {stage: value} for key, value in added.items()}


def cross_validated_scores(
    validation: CrossValidation, blend: list[float], assessment: Assessment, target: Target
) -> Result:
    """Those of the members, of the baselines and, as validation scores, of the blend."""
    logits, labels, weights = assessment.logits, assessment.labels, assessment.weights
    offsets: Tensor | float = 0.0
    if shares := assessment.summary.get("assumed_shares"):  # The others learn of them too.
        counts = labels.classes.bincount(minlength=len(shares)) + 0.5
        offsets = (logits.new_tensor(list(shares.values())) / counts).log()

    def of_member(each: Validated) -> dict[str, float]:
        found = target.overall_scores(each.out_of_fold + offsets, labels, weights)
        # The thresholds for tags suit only the blend.
        return (
            found
            if labels.values is None
            else {n: found[n] for n in target.shown_scores if n in found}
        )

    members = [
        {"member": each.member.title, "weight": round(weight, 4), "seconds": round(each.seconds, 2)}
        | of_member(each)
        for each, weight in zip(validation.members, blend, strict=True)
    ]
    baselines = {each.member.title: of_member(each) for each in validation.baselines}
    return {
        "notes": validation.notes,
        "members": members,
        "baselines": {"val": baselines},
        **target.all_scores("val", logits, labels, weights),
        "estimate": assessment.summary["estimate"],
        "assessment": {"val": assessment.summary},
    }
