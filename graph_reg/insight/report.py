"""One page about a run, for a colleague who knows nothing of graph networks."""

from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import torch

from graph_reg.data import NodeDataModule
from graph_reg.insight import verdict
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.outputs import suspect_labels
from graph_reg.insight.removal import column_importance
from graph_reg.insight.scoring import assessment_of
from graph_reg.insight.suggestion import lacks_label, suggestions
from graph_reg.metrics.scores import TITLES, class_scores, headline
from graph_reg.validation.estimate import LEAST_LABELS, Assessment

_SUGGESTED = 10
_KEPT_SHARES = (0.1, 0.25, 0.5, 0.75, 1.0)
_MOST_CHARACTERS, _MOST_LINES = 120, 200


@dataclass(frozen=True, eq=False)
class Advice:
    """The parts of the report that take time, and that a test does not change."""

    importance: dict[str, float]
    suggestions: pd.DataFrame | None


def advise(model: FittedModel) -> Advice:
    data, count = model.data, min(_SUGGESTED, lacks_label(model.data).sum())
    # The last column is the empty one for the label.
    table = suggestions(data, count, model.logits.softmax(dim=1)).iloc[:, :-1] if count else None
    # The trials run on a part of the graph, which a transductive model cannot take.
    return Advice({} if model.source.transductive else column_importance(model), table)


def render(model: FittedModel, result: dict[str, Any], advice: Advice) -> str:
    """The page as one HTML file. It judges by the test labels, if the `result` has scored them."""
    data, stage = model.data, verdict.stage_of(result)
    judged, checked = assessment_of(model, stage), assessment_of(model, "val")
    assessment = result.get("assessment", {}).get(stage, {})

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("graph_reg.insight", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share: "–" if share is None else f"{share:.0%}"
    environment.filters["short"] = _short
    own, baselines = verdict.own_scores(result, stage), result.get("baselines", {}).get(stage, {})
    score = headline(data.num_classes) if "roc_auc" in own else "acc"
    return environment.get_template("report.html").render(
        importance=advice.importance,
        suggestions=advice.suggestions,
        doubts=suspect_labels(data, checked),
        checked=len(checked.labels),
        result=result,
        title=data.title,
        label=data.label_name,
        num_nodes=int(data.needs_prediction.sum()),
        num_labels=len(data.seen_labels),
        judged=len(judged.labels),
        is_cross_validated=judged is model.cross_validated,
        is_weighted=judged is model.cross_validated and judged.weights is not None,
        score=score,
        score_title=TITLES[score],
        own=own,
        assessment=assessment,
        verdict=verdict,
        baselines=baselines,
        warnings=[*result.get("leaks", ()), *verdict.warnings(result, stage)],
        classes=_classes(data, judged, model.class_counts()),
        curve=_confidence_curve(judged),
        reading=[*data.overview(), *result.get("notes", ())][:_MOST_LINES],
    )


def _short(value: Any, most: int = _MOST_CHARACTERS) -> str:
    text = str(value)
    return text if len(text) <= most else f"{text[:most]}…"


def _classes(data: NodeDataModule, judged: Assessment, counts: list[int]) -> list[dict[str, Any]]:
    """A figure that rests on too few labels is None."""
    logits, classes = judged.logits, judged.labels.classes
    found = class_scores("", logits, classes, data.class_names, judged.weights)
    sizes = classes.bincount(minlength=data.num_classes).tolist()
    weights = torch.ones(len(classes)) if judged.weights is None else judged.weights
    # Counted in the heaviest labels, as one of those might have been wrong in place of many others.
    chosen = logits.argmax(dim=1).bincount(weights, minlength=data.num_classes) / max(
        weights.tolist(), default=1
    )
    return [
        {
            "name": name,
            "judged": size,
            "predicted": count,
            "precision": float(found[f"/precision/{name}"])
            if min(size, times) >= LEAST_LABELS
            else None,
            "recall": float(found[f"/recall/{name}"]) if size >= LEAST_LABELS else None,
        }
        for name, size, times, count in zip(data.class_names, sizes, chosen, counts, strict=True)
    ]


def _confidence_curve(judged: Assessment) -> list[dict[str, float]]:
    """The accuracy among the most confident predictions, for each twentieth of them."""
    confidence, predicted = judged.logits.softmax(dim=1).max(dim=1)
    order = confidence.argsort(descending=True, stable=True)
    weights = torch.ones(len(order)) if judged.weights is None else judged.weights[order]
    kept = weights.cumsum(0)
    accuracy = (weights * (predicted == judged.labels.classes)[order]).cumsum(0) / kept
    return [
        {
            "kept": share,
            "accuracy": float(accuracy[count - 1]),
            "confidence": float(confidence[order[count - 1]]),
            "is_listed": share in _KEPT_SHARES,
        }
        for share in np.arange(1, 21) / 20
        if (count := int((kept - weights / 2 <= share * len(order)).sum())) >= LEAST_LABELS
    ]
