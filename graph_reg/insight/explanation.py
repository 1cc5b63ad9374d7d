"""Why a node got its class: the evidence whose removal lowers that class's probability most."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.core.terminal import printable
from graph_reg.data import NodeData
from graph_reg.graph import Batch, Labels
from graph_reg.graph.propagation import page_rank
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.removal import Evidence, around, without
from graph_reg.tables.labels import class_keys
from graph_reg.tables.table import listing

_TRIED_NODES, _TRIED_FEATURES, _SHOWN = 12, 30, 5
# Trials take so many nodes around the one in question, and so many further labels.
_ROOM, _FURTHER_LABELS = 1000, 200
# A smaller change in the log-odds is not worth a line.
_LEAST_EFFECT = 0.01


@dataclass(frozen=True)
class Explanation:
    """Printed, it is a few lines. `evidence` has each item, with the probability without it."""

    node: str
    prediction: str
    probability: float
    given: str | None
    evidence: list[tuple[Evidence, float]]
    without_all: float
    likeliest: str | None = None
    """The class that the model prefers, if `prediction` is another that was asked about."""
    task: str = "classes"
    """For a number, that takes the place of each probability, and `prediction` says high or low."""

    is_estimated: bool = False
    """Whether the figure of each item comes from the node's surroundings alone."""

    def __str__(self) -> str:
        return printable("\n".join(self._lines()))

    __repr__ = __str__

    def _lines(self) -> list[str]:
        words = {"number": (".4g", "prediction"), "ranking": (".2f", "score")}
        form, what = words.get(self.task, (".1%", "probability"))
        lines = [self._claim(format(self.probability, form))]
        if self.given is not None:
            lines.append(f"The model has seen its own label, {self.given}.")
        what = f"estimated {what}" if self.is_estimated else what
        for title, of_nodes in ("Labelled nodes nearby", True), ("Columns and words", False):
            items = [(e.name, p) for e, p in self.evidence if (e.node is not None) == of_nodes]
            if items:
                lines.append(f"{title} that count most, and the {what} without each:")
            lines += [f"  {value:6{form}}  {name}" for name, value in items]
        if not self.evidence:
            return [*lines, "No single labelled node, column or word speaks for that."]
        return [*lines, f"Without all of these: {self.without_all:{form}}."]

    def _claim(self, value: str) -> str:
        if self.task == "number":
            return f"{self.node} is predicted to have {value}, which is {self.prediction}."
        if self.task == "ranking":
            return f"{self.node} has a score of {value} for {self.prediction}. 0 is a usual one."
        if self.task == "tags":
            return f"{self.node} has a probability of {value} for the tag {self.prediction}."
        if self.likeliest is None:
            return f"{self.node} is predicted to be {self.prediction} ({value})."
        return (
            f"{self.node} has a probability of {value} of being {self.prediction}. Its likeliest "
            f"class is {self.likeliest}."
        )


def explain(model: FittedModel, node_id: Any, of_class: Any = None) -> Explanation:
    """Each candidate is tried on the node's surroundings, and the best together on the graph."""
    data, labels, whole = model.data, model.labels, model.batch
    node = data.find_node(node_id)
    if not data.needs_prediction[node]:
        raise GraphRegError(f"{node_id} is of a type that gets no prediction; choose another.")
    room = data.graph.num_nodes if model.source.transductive else _ROOM
    near = around(whole, torch.tensor([node]), room, _FURTHER_LABELS)
    assert near.nodes is not None
    place, logits = int(torch.searchsorted(near.nodes, node)), model.logits[node]
    likeliest = int(logits.argmax())
    predicted = likeliest if of_class is None else _find_class(data, of_class)

    # What is explained of a number is how far it lies from the mean.
    target = model.target
    sign = -1 if data.task == "number" and logits[0] < 0 else 1

    def odds(batch: Batch, row: int, *removed: Evidence) -> float:
        (found,) = model.logits_of(without(batch, removed), torch.tensor([row]))
        return sign * target.strength(found, predicted)

    # How much of a walk from the node, against the edges' direction, ends at each other node.
    start = torch.zeros(len(near.nodes), 1).index_fill(0, torch.tensor(place), 1)
    reach = page_rank(near.graph.mean_matrix.T, start, 4, 0.3)[:, 0]
    full, found = sign * target.strength(logits, predicted), []
    is_part = len(near.nodes) < data.graph.num_nodes
    # A part of the graph gives other log-odds than the whole, but much the same changes in them.
    shift = full - odds(near, place) if is_part else 0
    for candidates in _labelled(data, near, reach, place), _features(data, near, reach, place):
        tried = {each: odds(near, place, each) + shift for each in candidates}
        found += sorted(tried.items(), key=lambda item: item[1])[:_SHOWN]
    found = [(each, value) for each, value in found if value < full - _LEAST_EFFECT]
    own, name = _label_texts(data, labels.select(labels.nodes == node)), data.class_names[predicted]
    return Explanation(
        str(data.node_ids[node]),
        f"a {'high' if sign > 0 else 'low'} {name}" if data.task == "number" else name,
        target.from_strength(sign * full),
        own[0] if own else None,
        [(each, target.from_strength(sign * value)) for each, value in found],
        target.from_strength(sign * odds(whole, node, *(each for each, _ in found))),
        None if predicted == likeliest else data.class_names[likeliest],
        data.task,
        is_part,
    )


def _find_class(data: NodeData, name: Any) -> int:
    """By its name or else, as labels are read, in another spelling."""
    if data.task == "number":
        raise GraphRegError("A number has no classes; leave the class out.")
    if str(name) in data.class_names:
        return data.class_names.index(str(name))
    *names, wanted = class_keys(pd.Series([*data.class_names, str(name)]))
    if wanted not in names:
        raise GraphRegError(
            f"There is no class {name!r}; choose among {listing(data.class_names)}."
        )
    return names.index(wanted)


def _label_texts(data: NodeData, labels: Labels) -> list[str]:
    if labels.values is None:
        return [data.class_names[number] for number in labels.classes.tolist()]
    if data.task == "number":
        return [f"{value:g}" for value in labels.values[:, 0].tolist()]
    names = np.array(data.class_names)
    return [listing(names[row].tolist()) or "no tag" for row in labels.values.numpy()]


def _labelled(data: NodeData, near: Batch, reach: Tensor, place: int) -> list[Evidence]:
    assert near.nodes is not None
    closeness = reach[near.train.nodes] * (near.train.nodes != place)
    rows = closeness.argsort(descending=True, stable=True)[:_TRIED_NODES]
    nearest, found = near.train.select(rows[closeness[rows] > 0]), []
    for local, label in zip(nearest.nodes, _label_texts(data, nearest), strict=True):
        node, entry = int(near.nodes[local]), near.graph.find(local[None], torch.tensor([place]))
        where = "a neighbour" if entry >= 0 else "further away"
        name = f"{data.node_ids[node]}: {label}, {where}"
        found.append(Evidence(name, node=node))
    return found


def _features(data: NodeData, near: Batch, reach: Tensor, place: int) -> list[Evidence]:
    """Those that the node and its surroundings have most of."""
    rows = reach.argsort(descending=True, stable=True)[:100]
    sizes = reach[rows] @ near.features.select_rows(rows).to_dense().abs()
    own = near.features.select_rows(torch.tensor([place])).to_dense()[0]
    groups = defaultdict(list)
    for column, name in enumerate(data.feature_names()):
        if sizes[column] > 0:
            groups[name].append(column)
    found = []
    for name in sorted(groups, key=lambda name: -sizes[groups[name]].norm())[:_TRIED_FEATURES]:
        where = "" if own[groups[name]].any() else ", in nodes nearby"
        title = name.column if name.value is None else f"{name.column}: {name.value}{where}"
        found.append(Evidence(title, tuple(groups[name])))
    return found
