"""Why a node got its class: the evidence whose removal lowers that class's probability most."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch
from scipy.special import expit
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.core.terminal import printable
from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch
from graph_reg.graph.propagation import page_rank
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.removal import Evidence, around, without
from graph_reg.tables.labels import class_keys
from graph_reg.tables.table import listing

_TRIED_NODES, _TRIED_FEATURES, _SHOWN = 12, 30, 5
_ROOM = 1000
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

    def __str__(self) -> str:
        return printable("\n".join(self._lines()))

    __repr__ = __str__

    def _lines(self) -> list[str]:
        lines = [f"{self.node} is predicted to be {self.prediction} ({self.probability:.1%})."]
        if self.likeliest is not None:
            lines = [
                f"{self.node} has a probability of {self.probability:.1%} of being "
                f"{self.prediction}. Its likeliest class is {self.likeliest}."
            ]
        if self.given is not None:
            lines.append(f"The model was trained on its own label, {self.given}.")
        for title, of_nodes in ("Labelled nodes nearby", True), ("Columns and words", False):
            items = [(e.name, p) for e, p in self.evidence if (e.node is not None) == of_nodes]
            if items:
                lines.append(f"{title} that count most, and the probability without each:")
            lines += [f"  {probability:6.1%}  {name}" for name, probability in items]
        if not self.evidence:
            return [*lines, "No single labelled node, column or word speaks for that."]
        return [*lines, f"Without all of these: {self.without_all:.1%}."]


def explain(model: FittedModel, node_id: Any, of_class: Any = None) -> Explanation:
    """Candidates are tried on the node's surroundings, and the best then on the whole graph."""
    data, labels, whole = model.data, model.labels, model.batch
    node = data.find_node(node_id)
    if not data.needs_prediction[node]:
        raise GraphRegError(f"{node_id} is of a type that gets no prediction; choose another.")
    near = around(whole, torch.tensor([node]), _ROOM)
    assert near.nodes is not None
    place, logits = int(torch.searchsorted(near.nodes, node)), model.logits[node]
    likeliest = int(logits.argmax())
    predicted = likeliest if of_class is None else _find_class(data, of_class)

    def odds(batch: Batch, row: int, *removed: Evidence) -> float:
        return _log_odds(model.logits_of(without(batch, removed))[row], predicted)

    # How much of a walk from the node, against the edges' direction, ends at each other node.
    start = torch.zeros(len(near.nodes), 1).index_fill(0, torch.tensor(place), 1)
    reach = page_rank(near.graph.mean_matrix.T, start, 4, 0.3)[:, 0]
    full, found = _log_odds(logits, predicted), []
    for candidates in _labelled(data, near, reach, place), _features(data, near, reach, place):
        tried = {each: odds(near, place, each) for each in candidates}
        best = sorted(tried, key=tried.__getitem__)[:_SHOWN]
        is_whole = len(near.nodes) == data.graph.num_nodes
        measured = {each: tried[each] if is_whole else odds(whole, node, each) for each in best}
        found += sorted(measured.items(), key=lambda item: item[1])
    found = [(each, value) for each, value in found if value < full - _LEAST_EFFECT]
    own = labels.classes[labels.nodes == node].tolist()
    return Explanation(
        str(data.node_ids[node]),
        data.class_names[predicted],
        float(expit(full)),
        data.class_names[own[0]] if own else None,
        [(each, float(expit(value))) for each, value in found],
        float(expit(odds(whole, node, *(each for each, _ in found)))),
        None if predicted == likeliest else data.class_names[likeliest],
    )


def _find_class(data: NodeDataModule, name: Any) -> int:
    """By its name or else, as labels are read, in another spelling."""
    if str(name) in data.class_names:
        return data.class_names.index(str(name))
    *names, wanted = class_keys(pd.Series([*data.class_names, str(name)]))
    if wanted not in names:
        raise GraphRegError(
            f"There is no class {name!r}; choose among {listing(data.class_names)}."
        )
    return names.index(wanted)


def _log_odds(logits: Tensor, of: int) -> float:
    return float(logits[of] - logits.index_fill(0, torch.tensor(of), -torch.inf).logsumexp(dim=0))


def _labelled(data: NodeDataModule, near: Batch, reach: Tensor, place: int) -> list[Evidence]:
    assert near.nodes is not None
    closeness = reach[near.train.nodes] * (near.train.nodes != place)
    rows = closeness.argsort(descending=True, stable=True)[:_TRIED_NODES]
    nearest, found = near.train.select(rows[closeness[rows] > 0]), []
    for local, number in zip(nearest.nodes, nearest.classes.tolist(), strict=True):
        node, entry = int(near.nodes[local]), near.graph.find(local[None], torch.tensor([place]))
        where = "a neighbour" if entry >= 0 else "further away"
        name = f"{data.node_ids[node]}: {data.class_names[number]}, {where}"
        found.append(Evidence(name, node=node))
    return found


def _features(data: NodeDataModule, near: Batch, reach: Tensor, place: int) -> list[Evidence]:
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
