"""Predicting for a few new nodes from their surroundings, and close calls from the whole graph."""

import pandas as pd
import torch
from torch import Tensor

from graph_reg.core.seeding import own_randomness
from graph_reg.data.new_rows import NewRows
from graph_reg.graph.loaders import surroundings
from graph_reg.insight.fitted import FittedModel

# The nodes around each new one, in the first trial and in the second.
_ROOMS = (400, 3000)
_PROBES = 8
# Only part of a probe's error is one; the rest is what the new node does to it.
_SHARE_OF_ERROR = 0.5


def new_predictions(model: FittedModel, new: NewRows) -> pd.DataFrame:
    """A row for each new node, with the columns of `predictions.csv` that hold for it alone."""
    given, count = new.labels, len(new.labels)
    predicted = model.target.predicted(_logits(model, new)).numpy()
    keeps = (given.classes >= 0).numpy()
    columns = model.target.columns(predicted, given, keeps, model.data.class_values)
    table = pd.DataFrame({"id": new.read.ids.values[:count].array, **columns})
    return table.drop(columns="rank", errors="ignore")[new.read.needs_prediction[:count]]


def _logits(model: FittedModel, new: NewRows) -> Tensor:
    whole, size, count = model.batch, model.data.graph.num_nodes, len(new.labels)
    logits, is_open = torch.empty(count, model.logits.shape[1]), torch.ones(count, dtype=torch.bool)
    for room in _ROOMS:
        if 2 * room * is_open.sum() > size:
            break
        # New nodes may be linked to each other, so all their neighbours take part.
        linked = new.ends[new.ends < size].unique()
        with own_randomness(0):
            around = surroundings(whole.graph, linked, len(linked) + room * int(is_open.sum()), 3)
        part = new.joined(whole, nodes := around.sort().values)
        if len(part.train) == 0:
            continue
        found = model.logits_of(part)
        logits[is_open] = found[len(nodes) :][is_open]
        # The nearest nodes' logits are known, and show how far off a part of the graph is.
        probes = around[: max(len(linked), _PROBES * count)]
        errors = model.logits[probes] - found[torch.searchsorted(nodes, probes)]
        for row in is_open.nonzero()[:, 0]:
            own = logits[row].expand_as(errors)
            is_open[row] = model.target.differ(own, own + _SHARE_OF_ERROR * errors).any()
        if not is_open.any():
            return logits
    return model.logits_of(new.joined(whole, torch.arange(size)))[size:]
