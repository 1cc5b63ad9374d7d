"""Members that read nothing but the labels."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Labels
from graph_reg.graph.propagation import page_rank, propagate_labels
from graph_reg.tables.options import ALL_TASKS

_STEPS, _RESTART = 30, 0.1


def class_shares(labels: Labels, num_classes: int) -> Tensor:
    """Each class's share of the labels, with a half more of each so that none is 0."""
    counts = labels.classes.bincount(minlength=num_classes) + 0.5
    return counts / counts.sum()


class MajorityClass(Member):
    """The same answer for every node."""

    title = "majority class"

    def fit(self, task: Task, labels: Labels) -> State:
        return {"commonest": class_shares(labels, task.num_classes).argmax()}

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        return one_hot(state["commonest"], task.num_classes).float().expand(len(nodes), -1)


class Average(Member):
    """The labels' mean for every node."""

    title = "average"
    tasks = ("tags", "number")

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        # A fold's own mean would rank its held-out labels the wrong way round.
        return task.target.logits(task.target.usual).expand(len(nodes), -1)


class Propagation(Member):
    """Spreads the labels along the edges (Zhou et al. 2003). Beyond their reach, size decides."""

    title = "label propagation"
    reads_labels = True
    tasks = ALL_TASKS

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        known = task.target.marks(labels, task.graph.num_nodes)
        if labels.values is not None:
            spread = page_rank(task.graph.gcn_matrix, known, _STEPS, _RESTART)[nodes]
            return task.target.logits(task.target.mean_of_marks(spread))
        prior = class_shares(labels, task.num_classes)
        return torch.log(propagate_labels(task.graph, known, _STEPS, _RESTART, prior)[nodes] + 1e-3)

    def peak_bytes(self, task: Task) -> float:
        return 16 * task.graph.num_nodes * task.num_classes
