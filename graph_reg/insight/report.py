"""One page about a run, for a colleague who knows nothing of graph networks."""

from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import torch

from graph_reg.insight import verdict
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.outputs import suspect_labels
from graph_reg.insight.removal import column_importance
from graph_reg.insight.scoring import assessment_of
from graph_reg.insight.suggestion import lacks_label, suggestions
from graph_reg.metrics.scores import TITLES
from graph_reg.targets import Number
from graph_reg.validation.estimate import LEAST_LABELS, Assessment

_SUGGESTED = 10
_POINTS = 600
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
    table = (
        suggestions(data, count, model.target.doubts(model.logits)).iloc[:, :-1] if count else None
    )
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
    environment.filters["number"] = _number
    own, baselines = verdict.own_scores(result, stage), result.get("baselines", {}).get(stage, {})
    score = verdict.score_of(result, stage)
    return environment.get_template("report.html").render(
        importance=advice.importance,
        suggestions=advice.suggestions,
        doubts=suspect_labels(model, checked),
        checked=int(torch.isin(checked.labels.nodes, data.seen_labels.nodes).sum()),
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
        task=data.task,
        remarks=verdict.on_values(result, stage),
        classes=_classes(model, judged) if data.task in ("classes", "tags") else [],
        curve=_confidence_curve(judged) if data.task == "classes" else [],
        scatter=_scatter(model.target, judged) if isinstance(model.target, Number) else None,
        reading=[*data.overview(), *result.get("notes", ())][:_MOST_LINES],
    )


def _short(value: Any, most: int = _MOST_CHARACTERS) -> str:
    text = str(value)
    return text if len(text) <= most else f"{text[:most]}…"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def _classes(model: FittedModel, judged: Assessment) -> list[dict[str, Any]]:
    """Or the tags. A figure that rests on too few labels is None."""
    target, logits, labels, counts = (
        model.target,
        judged.logits,
        judged.labels,
        model.class_counts(),
    )
    found = target.further_scores("", logits, labels, judged.weights)
    sizes, chosen = target.encoded(labels).sum(dim=0).int().tolist(), target.counts(logits)
    if judged.weights is not None:
        # Counted in the heaviest labels, as one of those might have been wrong in place of many.
        shares = logits.argmax(dim=1).bincount(judged.weights, minlength=len(sizes))
        chosen = (shares / judged.weights.max()).tolist()
    return [
        {
            "name": name,
            "judged": size,
            "predicted": count,
            "precision": found.get(f"/precision/{name}")
            if min(size, times) >= LEAST_LABELS
            else None,
            "recall": found.get(f"/recall/{name}") if size >= LEAST_LABELS else None,
        }
        for name, size, times, count in zip(target.names, sizes, chosen, counts, strict=True)
    ]


def _scatter(target: Number, judged: Assessment) -> dict[str, Any] | None:
    """Held-out labels against their predictions, from 0 to 1 on the scale that the model learns."""
    if len(judged.labels) < 2:
        return None
    some = torch.randperm(len(judged.labels), generator=torch.Generator().manual_seed(0))[:_POINTS]
    points = torch.cat([target.encoded(judged.labels), judged.logits], dim=1)[some]
    low, width = points.min(), (points.max() - points.min()).clamp_min(1e-6)
    return {
        "points": ((points - low) / width).tolist(),
        "ticks": target.in_units(low + width * torch.linspace(0, 1, 5)).tolist(),
        "radius": (target.radius or 0) / float(width),
    }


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
