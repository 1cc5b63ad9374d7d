"""Extremely randomised trees (Geurts et al. 2006) on a node and its surroundings, as a member."""

import warnings

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Labels
from graph_reg.graph.propagation import page_rank
from graph_reg.tables.options import ALL_TASKS

_MOST_COLUMNS, _COMPONENTS, _SUMMED_COLUMNS = 64, 32, 16
_MOST_ROWS = 20_000
_PARTS = 5
# Each class adds inputs and makes a split dearer, so only so many inputs are tried for one.
_MOST_TRIED = 64
_CHUNK_ROWS = 2048


class Trees(Member):
    """It sees a node's columns, their means at one and two hops, and the class shares nearby."""

    title = "trees"
    reads_labels = True
    tasks = ALL_TASKS

    def fit(self, task: Task, labels: Labels) -> State:
        projection, order = task.derived(_projection), torch.randperm(len(labels))[:_MOST_ROWS]
        rows = []
        # A part's class shares come from the other parts. To take out just the node's own label
        # would leave a trace of it, which trees find.
        for part in order.chunk(_PARTS):
            others = labels.select(torch.ones(len(labels), dtype=torch.bool).index_fill(0, part, 0))
            rows.append(_inputs(task, projection, others, labels.nodes[part]))
        wanted = labels.classes if labels.values is None else task.target.encoded(labels)
        forest = fit_forest(torch.cat(rows), wanted[order], task.num_classes)
        return forest | {"projection": projection}

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        rows = _inputs(task, state["projection"], labels, nodes)
        return task.target.logits(forest_shares(state, rows))

    def peak_bytes(self, task: Task) -> float:
        return 12 * task.graph.num_nodes * (3 * _MOST_COLUMNS + 4 * task.num_classes)


def _projection(task: Task) -> Tensor:
    """A few columns stay as they are. Of many, only some numbers do, beside the components."""
    width = task.features.shape[1]
    if width <= _MOST_COLUMNS:
        return torch.eye(width)
    kept = task.filled_columns[: _MOST_COLUMNS - _COMPONENTS]
    if len(task.filled_columns) == width:  # None stands out, as numbers among words do.
        kept = kept[:0]
    picks = (torch.arange(width)[:, None] == kept).half()
    return torch.cat([picks, task.components[:, :_COMPONENTS]], dim=1)


def _columns(task: Task, projection: Tensor) -> Tensor:
    graph, own = task.graph, task.features @ projection.float()
    near = graph.neighbor_mean_matrix @ own
    sums = [graph.edge_matrix @ own] if own.shape[1] <= _SUMMED_COLUMNS else []
    columns = [own, near, graph.neighbor_mean_matrix @ near, *sums, graph.degree_profile]
    return torch.cat(columns, dim=1)


def _inputs(task: Task, projection: Tensor, labels: Labels, nodes: Tensor) -> Tensor:
    mean = task.graph.neighbor_mean_matrix
    near = mean @ task.target.marks(labels, task.graph.num_nodes)
    second = mean @ near
    hops = [
        each[nodes] for each in (near, second, page_rank(task.graph.mean_matrix, second, 4, 0.1))
    ]
    shares = list(map(task.target.mean_of_marks, hops))
    if labels.values is not None:  # Each split tries a share of the inputs for every tag.
        commonest = task.target.usual.argsort(descending=True, stable=True)[:_MOST_COLUMNS]
        shares = [each[:, commonest] for each in shares]
    return torch.cat([task.derived(_columns, projection)[nodes], *shares], dim=1)


def fit_forest(rows: Tensor, wanted: Tensor, num_classes: int) -> State:
    """scikit-learn's extra trees as plain tensors, which a checkpoint holds without pickling.

    `wanted` has each row's class, or else its values. All trees' nodes are in one list. Both
    children of a leaf are the leaf itself.
    """
    from sklearn import config_context
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    # Larger leaves for more rows and classes, which bounds the forest's size.
    leaf = max(2 if len(rows) > 200 else 1, len(rows) // 2000, len(rows) * num_classes // 50_000)
    are_classes = wanted.dim() == 1
    share = 0.2 if are_classes or num_classes > 1 else 0.5
    model = (ExtraTreesClassifier if are_classes else ExtraTreesRegressor)(
        64 if len(rows) < 1000 else 40,
        max_features=min(share, _MOST_TRIED / rows.shape[1]) if are_classes else share,
        min_samples_leaf=leaf,
        n_jobs=torch.get_num_threads(),
        random_state=int(torch.randint(2**31, ())),
    )
    # It doubts that few labels have many classes, and would check its settings for every tree.
    with warnings.catch_warnings(action="ignore"), config_context(skip_parameter_validation=True):
        trees = [tree.tree_ for tree in model.fit(rows.numpy(), wanted.numpy()).estimators_]

    def joined(name: str) -> Tensor:
        return torch.from_numpy(np.concatenate([getattr(tree, name) for tree in trees]))

    sizes = torch.tensor([tree.node_count for tree in trees])
    roots, own = sizes.cumsum(0) - sizes, torch.arange(int(sizes.sum()))
    children = torch.stack([joined("children_left"), joined("children_right")], dim=1)
    children = (children + roots.repeat_interleave(sizes)[:, None]).where(
        children > 0, own[:, None]
    )
    shares = torch.zeros(len(own), num_classes, dtype=torch.half)
    shares[:, model.classes_ if are_classes else slice(None)] = joined("value").flatten(1).half()
    return {
        "roots": roots,
        "children": children.int(),
        "columns": joined("feature").clamp(min=0).int(),
        "thresholds": joined("threshold").float(),
        "shares": shares,
        "depth": max(tree.max_depth for tree in trees),
    }


def forest_shares(forest: State, rows: Tensor) -> Tensor:
    """For each row, the mean over the trees of the class shares in its leaf."""
    children, columns = forest["children"].flatten().long(), forest["columns"].long()
    shares, found = forest["shares"].float(), []
    for chunk in rows.split(_CHUNK_ROWS):
        places = forest["roots"].expand(len(chunk), -1)
        for _ in range(forest["depth"]):
            goes_right = chunk.gather(1, columns.take(places)) > forest["thresholds"].take(places)
            places = children.take(2 * places + goes_right)
        found.append(embedding_bag(places, shares, mode="mean"))
    return torch.cat(found)
