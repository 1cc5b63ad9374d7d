"""A regression whose errors at labelled nodes correct their neighbours (Jia and Benson 2020)."""

import math

import torch
from torch import Tensor

from graph_reg.ensemble.linear import fit_ridge, linear_outputs
from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Labels
from graph_reg.graph.propagation import page_rank

_COMPONENTS = 64
_WAVES, _FREQUENCY, _LINEAR_WEIGHT = 400, 0.8, 0.25
_PARTS = 5
# The share of the errors' correlation that is taken out before the regression.
_WHITENING = 0.7
_CHUNK_ROWS = _MOST_LABELS = 20_000


class CorrectedRegression(Member):
    """Kernel regression on the columns of a node and its surroundings, plus the errors nearby."""

    title = "corrected regression"
    reads_labels = True
    tasks = ("tags", "number")

    def fit(self, task: Task, labels: Labels) -> State:
        labels = labels.select(torch.randperm(len(labels))[:_MOST_LABELS])
        basis, truth = task.derived(_basis), task.target.encoded(labels)
        rows = _rows(task, basis, labels.nodes)
        linear = rows[:, :-_WAVES].numpy()
        carry = _carry(task, labels.nodes, truth - linear_outputs(linear, fit_ridge(linear, truth)))
        # What the neighbours' errors will explain must not be fitted by the columns.
        both = torch.cat([rows, truth], dim=1)
        both = both - both.mean(dim=0)
        both -= (
            _WHITENING * float(carry.sum().clamp(0, 1)) * _of_neighbours(task, labels.nodes, both)
        )
        weight = fit_ridge(both[:, : rows.shape[1]].numpy(), both[:, rows.shape[1] :])["weight"]
        errors = truth - rows @ weight
        bias = errors.mean(dim=0)
        return basis | {
            "weight": weight,
            "bias": bias,
            "carry": _carry(task, labels.nodes, errors - bias),
        }

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        def regression(some: Tensor) -> Tensor:
            chunks = (_rows(task, state, each).numpy() for each in some.split(_CHUNK_ROWS))
            return torch.cat([linear_outputs(rows, state) for rows in chunks])

        errors = task.target.encoded(labels) - regression(labels.nodes)
        correction = _nearby(task, labels.nodes, errors, nodes) @ state["carry"]
        return task.target.logits(regression(nodes) + correction)

    def peak_bytes(self, task: Task) -> float:
        return 16 * task.graph.num_nodes * (_COMPONENTS + 2 * task.num_classes)


def _basis(task: Task) -> State:
    """Random Fourier features (Rahimi and Recht 2007), as a kernel would store labelled rows."""
    width = task.features.shape[1]
    projection = torch.eye(width) if width <= _COMPONENTS else task.components[:, :_COMPONENTS]
    columns = task.derived(_columns, projection)
    centre = columns.mean(dim=0)
    spread = (columns - centre).norm(dim=1).median().clamp_min(1e-6)
    waves = torch.randn(columns.shape[1], _WAVES) * _FREQUENCY
    phases = 2 * math.pi * torch.rand(_WAVES)
    return {
        "projection": projection,
        "centre": centre,
        "spread": spread,
        "waves": waves,
        "phases": phases,
    }


def _columns(task: Task, projection: Tensor) -> Tensor:
    own, mean = task.features @ projection.float(), task.graph.neighbor_mean_matrix
    near = mean @ own
    return torch.cat([own, near, mean @ near], dim=1)


def _rows(task: Task, basis: State, nodes: Tensor) -> Tensor:
    columns = (task.derived(_columns, basis["projection"])[nodes] - basis["centre"]) / basis[
        "spread"
    ]
    waves = (columns @ basis["waves"] + basis["phases"]).cos() * (2 / _WAVES) ** 0.5
    return torch.cat([_LINEAR_WEIGHT * columns, waves], dim=1)


def _of_neighbours(task: Task, known: Tensor, rows: Tensor) -> Tensor:
    """For each of the `known` nodes, the mean of the rows of its neighbours among them."""
    links = task.graph.neighbor_mean_matrix.to_scipy()[known.numpy()][:, known.numpy()]
    counts = links.sum(axis=1) + _few(task, known)
    return torch.from_numpy(links @ rows.numpy() / counts[:, None]).float()


def _few(task: Task, known: Tensor) -> float:
    """What shrinks a mean, since that of few errors says less than that of many."""
    return 0.25 * max(1, len(known)) / task.graph.num_nodes


def _carry(task: Task, known: Tensor, errors: Tensor) -> Tensor:
    """How far the errors `_nearby` carry over, as labels that are held back show it."""
    nearby = torch.empty(*errors.shape, 3)
    for part in torch.randperm(len(known)).chunk(_PARTS):
        others = torch.ones(len(known), dtype=torch.bool).index_fill(0, part, 0)
        nearby[part] = _nearby(task, known[others], errors[others], known[part])
    views = nearby.flatten(0, 1)
    gram = views.T @ views + errors.square().mean().clamp_min(1e-9) * torch.eye(3)
    return torch.linalg.solve(gram, views.T @ errors.flatten())


def _nearby(task: Task, known: Tensor, errors: Tensor, nodes: Tensor) -> Tensor:
    """The mean error at one hop, at two, and further off, in the shape (nodes, columns, 3)."""
    rows = torch.cat([errors, torch.ones(len(known), 1)], dim=1)
    marks = rows.new_zeros(task.graph.num_nodes, rows.shape[1]).index_copy_(0, known, rows)
    near = task.graph.neighbor_mean_matrix @ marks
    second = task.graph.neighbor_mean_matrix @ near
    further = page_rank(task.graph.mean_matrix, second, 6, 0.1)
    hops = [each[nodes] for each in (near, second, further)]
    return torch.stack([hop[:, :-1] / (hop[:, -1:] + _few(task, known)) for hop in hops], dim=2)
