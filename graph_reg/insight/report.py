"""One page about a run, for a colleague who knows nothing of graph networks."""

from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graph_reg.data import NodeDataModule
from graph_reg.graph import Labels
from graph_reg.insight import verdict
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.outputs import suspect_labels
from graph_reg.insight.removal import column_importance
from graph_reg.insight.suggestion import lacks_label, suggestions
from graph_reg.metrics.scores import TITLES, class_scores, headline, score_interval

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
    data, stage = model.data, "test" if "test_acc" in result else "val"
    labels = data.test_labels if stage == "test" else data.val_labels
    scored = labels, model.logits[labels.nodes]
    checked = model.out_of_fold or scored
    held_out, logits = scored if stage == "test" else checked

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
    interval = None
    if own and verdict.speaks_for_others(result, stage):
        interval = score_interval(score, own[score], held_out.classes, data.num_unlabelled)
    return environment.get_template("report.html").render(
        importance=advice.importance,
        suggestions=advice.suggestions,
        doubts=suspect_labels(data, *checked),
        checked=len(checked[0]),
        result=result,
        title=data.title,
        label=data.label_name,
        num_nodes=int(data.needs_prediction.sum()),
        num_labels=len(data.seen_labels),
        judged=len(held_out),
        is_cross_validated=model.out_of_fold is not None and stage == "val",
        score=score,
        score_title=TITLES[score],
        own=own,
        interval=interval,
        baselines=baselines,
        warnings=verdict.warnings(result, stage),
        classes=_classes(data, held_out, logits, model.class_counts()),
        curve=_confidence_curve(held_out, logits),
        reading=[*data.overview(), *result.get("notes", ())][:_MOST_LINES],
    )


def _short(value: Any, most: int = _MOST_CHARACTERS) -> str:
    text = str(value)
    return text if len(text) <= most else f"{text[:most]}…"


def _classes(
    data: NodeDataModule, held_out: Labels, logits: Tensor, counts: list[int]
) -> list[dict[str, Any]]:
    found = class_scores("", logits, held_out.classes, data.class_names)
    sizes = held_out.classes.bincount(minlength=data.num_classes).tolist()
    chosen = logits.argmax(dim=1).bincount(minlength=data.num_classes).tolist()
    return [
        {
            "name": name,
            "judged": size,
            "predicted": count,
            "precision": float(found.get(f"/precision/{name}", 0)) if times else None,
            "recall": float(found[f"/recall/{name}"]) if size else None,
        }
        for name, size, times, count in zip(data.class_names, sizes, chosen, counts, strict=True)
    ]


def _confidence_curve(held_out: Labels, logits: Tensor) -> list[dict[str, float]]:
    """The accuracy among the most confident predictions, for each twentieth of them."""
    confidence, predicted = logits.softmax(dim=1).max(dim=1)
    order = confidence.argsort(descending=True, stable=True)
    accuracy = (predicted == held_out.classes)[order].cumsum(0) / torch.arange(1, len(order) + 1)
    return [
        {
            "kept": share,
            "accuracy": float(accuracy[count - 1]),
            "confidence": float(confidence[order[count - 1]]),
            "is_listed": share in _KEPT_SHARES,
        }
        for share in np.arange(1, 21) / 20
        if (count := round(share * len(order))) >= 5
    ]
