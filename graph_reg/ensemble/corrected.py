"""A regression whose errors at labelled nodes correct their neighbours (Jia and Benson 2020)."""

import torch
from torch import Tensor

from graph_reg.ensemble.linear import fit_ridge, linear_outputs
from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Labels
from graph_reg.graph.propagation import page_rank

_COMPONENTS = 64
_PARTS = 5


class CorrectedRegression(Member):
    """Ridge regression on the columns of a node and of its surroundings, plus the errors nearby."""

    title = "corrected regression"
    reads_labels = True
    tasks = ("tags", "number")

    def fit(self, task: Task, labels: Labels) -> State:
        projection = task.derived(_projection)
        rows = task.derived(_columns, projection)[labels.nodes].numpy()
        state = fit_ridge(rows, task.target.encoded(labels)) | {"projection": projection}
        errors = task.target.encoded(labels) - linear_outputs(rows, state)
        # How far a neighbour's error carries over is learned from labels that were held back.
        nearby = torch.empty(*errors.shape, 3)
        for part in torch.randperm(len(labels)).chunk(_PARTS):
            others = torch.ones(len(labels), dtype=torch.bool).index_fill(0, part, 0)
            nearby[part] = _nearby(task, labels.nodes[others], errors[others], labels.nodes[part])
        views = nearby.flatten(0, 1)
        gram = views.T @ views + errors.square().mean().clamp_min(1e-9) * torch.eye(3)
        return state | {"carry": torch.linalg.solve(gram, views.T @ errors.flatten())}

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        rows = task.derived(_columns, state["projection"])
        errors = task.target.encoded(labels) - linear_outputs(rows[labels.nodes].numpy(), state)
        correction = _nearby(task, labels.nodes, errors, nodes) @ state["carry"]
        return task.target.logits(linear_outputs(rows[nodes].numpy(), state) + correction)

    def peak_bytes(self, task: Task) -> float:
        return 16 * task.graph.num_nodes * (_COMPONENTS + 2 * task.num_classes)


def _projection(task: Task) -> Tensor:
    width = task.features.shape[1]
    return torch.eye(width) if width <= _COMPONENTS else task.components[:, :_COMPONENTS]


def _columns(task: Task, projection: Tensor) -> Tensor:
    own, mean = task.features @ projection.float(), task.graph.neighbor_mean_matrix
    near = mean @ own
    return torch.cat([own, near, mean @ near], dim=1)


def _nearby(task: Task, known: Tensor, errors: Tensor, nodes: Tensor) -> Tensor:
    """The mean error at one hop, at two, and further off, in the shape (nodes, columns, 3)."""
    rows = torch.cat([errors, torch.ones(len(known), 1)], dim=1)
    marks = rows.new_zeros(task.graph.num_nodes, rows.shape[1]).index_copy_(0, known, rows)
    near = task.graph.neighbor_mean_matrix @ marks
    second = task.graph.neighbor_mean_matrix @ near
    hops = [
        each[nodes] for each in (near, second, page_rank(task.graph.mean_matrix, second, 6, 0.1))
    ]
    # The mean of few errors says less than that of many.
    few = 0.25 * len(known) / task.graph.num_nodes
    return torch.stack([hop[:, :-1] / (hop[:, -1:] + few + 1e-9) for hop in hops], dim=2)
