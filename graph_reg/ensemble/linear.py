"""Linear models on three views of a node: logistic for classes, and otherwise ridge regression."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor
from torch.nn.functional import normalize

from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import COMPONENTS, Task
from graph_reg.graph import Labels
from graph_reg.graph.propagation import page_rank
from graph_reg.tables.options import ALL_TASKS, TASKS

_ABSENT = -20.0
# Features may be on disk, and too many to copy at once.
_CHUNK_ROWS = 20_000
# Beyond these, each label earns one more component.
_LEAST_COMPONENTS = 48
_PENALTY, _PENALTIES, _MOST_FOR_SEARCH = 2.0, np.geomspace(0.003, 300, 11), 1000


def fit_linear(rows: Any, labels: Labels, task: Task, penalty: float) -> State:
    """Weights and biases for rows of about length 1. `penalty` weighs their L2 norm for classes."""
    from sklearn.linear_model import LogisticRegression

    if labels.values is not None:
        return fit_ridge(rows, task.target.encoded(labels))
    classes, num_classes = labels.classes, task.num_classes
    weight, bias = torch.zeros(rows.shape[1], num_classes), torch.full((num_classes,), _ABSENT)
    present = classes.unique()
    bias[present] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore"):  # Of many classes, or a last digit's change.
            model = LogisticRegression(C=1 / penalty, tol=1e-3).fit(rows, classes.numpy())
        fitted = present[-len(model.coef_) :]  # Of two classes, only the second has weights.
        weight[:, fitted] = torch.from_numpy(model.coef_.T).float()
        bias[fitted] = torch.from_numpy(model.intercept_).float()
    return {"weight": weight, "bias": bias}


def fit_ridge(rows: Any, values: Tensor) -> State:
    """Where that is cheap, leaving one label out at a time chooses the penalty."""
    from sklearn.linear_model import Ridge, RidgeCV

    count, width = rows.shape
    if scipy.sparse.issparse(rows) and width <= _MOST_FOR_SEARCH:
        rows = rows.toarray()
    is_cheap = count > 1 and min(count, width) <= _MOST_FOR_SEARCH
    model = RidgeCV(_PENALTIES) if is_cheap else Ridge(_PENALTY, tol=1e-3)
    model.fit(rows.astype(float), values.numpy())
    weight = torch.tensor(model.coef_, dtype=torch.float32).view(values.shape[1], -1).T
    return {"weight": weight, "bias": torch.tensor(model.intercept_, dtype=torch.float32)}


def linear_outputs(rows: Any, state: State) -> Tensor:
    return torch.from_numpy(rows @ state["weight"].numpy()).float() + state["bias"]


def linear_logits(rows: Any, state: State, task: Task) -> Tensor:
    outputs = linear_outputs(rows, state)
    return outputs if task.target.task == "classes" else task.target.logits(outputs)


class OwnColumns(Member):
    """A node's own features, and no edge."""

    title = "own columns only"
    tasks = ALL_TASKS

    def applies_to(self, task: Task) -> bool:
        return task.num_own_features > 0

    def fit(self, task: Task, labels: Labels) -> State:
        rows = task.rows(labels.nodes)[:, : task.num_own_features] / task.row_length
        state = fit_linear(rows, labels, task, penalty=1 / 5)
        return state | {"weight": state["weight"] / task.row_length}

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        chunks = (task.rows(chunk)[:, : len(state["weight"])] for chunk in nodes.split(_CHUNK_ROWS))
        return torch.cat([linear_logits(rows, state, task) for rows in chunks])


class SmoothedColumns(Member):
    """The features' principal components, spread far along the edges (Wu et al. 2019)."""

    title = "smoothed columns"
    tasks = ALL_TASKS

    def fit(self, task: Task, labels: Labels) -> State:
        rows = task.derived(_smoothed, task.components)[:, : max(_LEAST_COMPONENTS, len(labels))]
        state = {"components": task.components, "centre": rows.mean(dim=0)}
        centred = normalize(rows[labels.nodes] - state["centre"]).numpy()
        return state | fit_linear(centred, labels, task, penalty=1 / 2.5)

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        rows = task.derived(_smoothed, state["components"])[nodes, : len(state["centre"])]
        return linear_logits(normalize(rows - state["centre"]).numpy(), state, task)

    def peak_bytes(self, task: Task) -> float:
        return 16 * task.graph.num_nodes * min(COMPONENTS, task.features.shape[1])


def _smoothed(task: Task, components: Tensor) -> Tensor:
    return page_rank(task.graph.gcn_matrix, task.features @ components.float(), 16, 0.12)


class NeighborList(Member):
    """Who a node's neighbours are, beside its own features (Zheleva and Getoor 2009).

    Its weights belong to the nodes of one graph, so it is fitted anew whenever it predicts.
    """

    title = "list of neighbours"
    tasks = TASKS
    reads_labels = True

    def fit(self, task: Task, labels: Labels) -> State:
        return {"scale": 0.6 / task.row_length}

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        rows = task.derived(_with_neighbors, state["scale"])
        known = rows[labels.nodes.numpy()]
        used = np.unique(known.indices)
        fitted = fit_linear(known[:, used], labels, task, penalty=1 / 15)
        return linear_logits(rows[nodes.numpy()][:, used], fitted, task)

    def peak_bytes(self, task: Task) -> float:
        # The solver keeps some 25 copies of its weights, in double precision.
        return 200 * task.graph.num_nodes * task.num_classes + 30 * task.features.stored


def _with_neighbors(task: Task, scale: float) -> scipy.sparse.csr_array:
    links = task.graph.undirected.adjacency.to_scipy()
    links = links * ((links**2).sum(axis=1) ** -0.5)[:, None]
    own = scipy.sparse.csr_array(task.rows(torch.arange(task.graph.num_nodes)))
    return scipy.sparse.hstack([links, scale * own], format="csr")
