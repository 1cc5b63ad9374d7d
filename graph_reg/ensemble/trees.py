"""Extremely randomised trees (Geurts et al. 2006) on a node and its surroundings, as a member."""

import torch
from torch import Tensor

from graph_reg.ensemble.forest import fit_forest, forest_shares
from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Labels
from graph_reg.graph.propagation import page_rank

_MOST_COLUMNS, _COMPONENTS, _SUMMED_COLUMNS = 64, 32, 16
_MOST_ROWS = 20_000
_PARTS = 5


class Trees(Member):
    """It sees a node's columns, their means at one and two hops, and the class shares nearby."""

    title = "trees"
    reads_labels = True

    def fit(self, task: Task, labels: Labels) -> State:
        projection, order = task.derived(_projection), torch.randperm(len(labels))[:_MOST_ROWS]
        rows = []
        # A part's class shares come from the other parts. To take out just the node's own label
        # would leave a trace of it, which trees find.
        for part in order.chunk(_PARTS):
            others = labels.select(torch.ones(len(labels), dtype=torch.bool).index_fill(0, part, 0))
            rows.append(_inputs(task, projection, others, labels.nodes[part]))
        forest = fit_forest(torch.cat(rows), labels.classes[order], task.num_classes)
        return forest | {"projection": projection}

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        rows = _inputs(task, state["projection"], labels, nodes)
        return torch.log(forest_shares(state, rows) + 0.01 / task.num_classes)

    def peak_bytes(self, task: Task) -> float:
        return 12 * task.graph.num_nodes * (3 * _MOST_COLUMNS + 4 * task.num_classes)


def _projection(task: Task) -> Tensor:
    """A few columns stay as they are. Of many, only some numbers do, beside the components."""
    width = task.features.shape[1]
    if width <= _MOST_COLUMNS:
        return torch.eye(width)
    kept = task.filled_columns[: _MOST_COLUMNS - _COMPONENTS]
    kept = kept[: 0 if len(task.filled_columns) == width else None]
    picks = (torch.arange(width)[:, None] == kept).half()
    return torch.cat([picks, task.components[:, :_COMPONENTS]], dim=1)


def _columns(task: Task, projection: Tensor) -> Tensor:
    graph, own = task.graph, task.features @ projection.float()
    near = graph.neighbor_mean_matrix @ own
    sums = [graph.edge_matrix @ own] * (own.shape[1] <= _SUMMED_COLUMNS)
    columns = [own, near, graph.neighbor_mean_matrix @ near, *sums, graph.degree_profile]
    return torch.cat(columns, dim=1)


def _inputs(task: Task, projection: Tensor, labels: Labels, nodes: Tensor) -> Tensor:
    mean = task.graph.neighbor_mean_matrix
    near = mean @ labels.one_hot(task.graph.num_nodes, task.num_classes)
    second = mean @ near
    hops = [
        each[nodes] for each in (near, second, page_rank(task.graph.mean_matrix, second, 4, 0.1))
    ]
    shares = [hop / hop.sum(dim=1, keepdim=True).clamp_min(1e-20) for hop in hops]
    return torch.cat([task.derived(_columns, projection)[nodes], *shares], dim=1)
