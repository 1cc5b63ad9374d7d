"""Fitted members and their blend."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.core.threads import torch_threads_only
from graph_reg.ensemble.blending import Blend, LeastSquares, new_blend, stored_blend
from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import HOST, Features, Graph, Labels

_LEAST_TO_REBLEND = 30


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Predicts from a graph and its known labels. It pickles, and needs no Trainer.

    Args:
        members: All that were asked for.
        states: Of those that could be fitted, by their places in `members`.
        blend: The blend of those.
        label_free_blend: That of the ones that read no label, if they predict well enough alone.
        offsets: Added to each class's log-probability.
        task_settings: All arguments of the `Task` but its features, its graph and its device.
        num_nodes: The size of the training graph.
        num_labels: How many of its nodes had a label.
    """

    members: list[Member]
    states: dict[int, State]
    blend: Blend | LeastSquares
    label_free_blend: Blend | LeastSquares | None
    offsets: Tensor
    task_settings: dict[str, Any]
    num_nodes: int
    num_labels: int

    def logits(
        self, features: Features, graph: Graph, labels: Labels, nodes: Tensor | None = None
    ) -> Tensor:
        """Some nodes', or all. Where most of the labels are missing, their readers step aside."""
        needs_gradient = graph.weights is not None and graph.weights.requires_grad
        if needs_gradient or torch.compiler.is_exporting():
            raise GraphRegError(
                "Auto holds trees, so it has no gradient and cannot be exported; train a method "
                "such as NASA for that."
            )
        fitted, blend, device = self._fitted, self.blend, graph.device
        if self.label_free_blend and self._lacks(labels, graph):
            fitted = [(member, state) for member, state in fitted if not member.reads_labels]
            blend = self.label_free_blend
        if device != HOST:
            features, graph, labels = features.to(HOST), graph.to(HOST), labels.to(HOST)
        task = Task(features, graph, **self.task_settings)
        nodes = torch.arange(graph.num_nodes) if nodes is None else nodes.cpu()
        return (blend(_logits_of(fitted, task, labels, nodes)) + self.offsets).to(device)

    @property
    def _fitted(self) -> list[tuple[Member, State]]:
        return [(self.members[place], state) for place, state in self.states.items()]

    def reblended(self, features: Features, graph: Graph, labels: Labels) -> "Ensemble":
        """With weights that suit many more labels, of which the last are new to the members.

        The members that read labels gain from them, and the others do not.
        """
        count = min(len(labels) - self.num_labels, len(labels) // 3)
        if count < max(_LEAST_TO_REBLEND, self.num_labels / 2):
            return self
        task = Task(features.to(HOST), graph.to(HOST), **self.task_settings)
        if task.target.task == "ranking":  # Cases alone cannot judge the members.
            return self
        generator, labels = torch.Generator().manual_seed(0), labels.to(HOST)
        rows = self.num_labels + torch.randperm(len(labels) - self.num_labels, generator=generator)
        is_held = torch.zeros(len(labels), dtype=torch.bool).index_fill(0, rows[:count], True)
        held = labels.select(is_held)
        logits = _logits_of(self._fitted, task, labels.select(~is_held), held.nodes)
        return replace(self, blend=new_blend(logits, held, task.target), num_labels=len(labels))

    def check_labels(self, labels: Labels, graph: Graph) -> None:
        """Say so if members must step aside on this graph, and refuse it if none can stand in."""
        reads_labels = any(self.members[place].reads_labels for place in self.states)
        if not reads_labels or not self._lacks(labels, graph):
            return
        if self.label_free_blend is None:
            raise GraphRegError(
                "Auto's predictions rest on the training labels, and this data lacks those nodes "
                "or numbers them in another way; keep the nodes of training, or train again on it."
            )
        warnings.warn(
            "This data lacks the labelled nodes of training, or numbers them in another way, so "
            "only the members that read no label predict. Auto's estimate does not hold for them.",
            stacklevel=1,
        )

    def _lacks(self, labels: Labels, graph: Graph) -> bool:
        share_of_graph = min(1, graph.num_nodes / self.num_nodes)
        return len(labels) < share_of_graph * self.num_labels / 2

    def state(self) -> dict[str, Any]:
        """All but the members, as tensors and plain values."""
        label_free = self.label_free_blend and asdict(self.label_free_blend)
        state = vars(self) | {"blend": asdict(self.blend), "label_free_blend": label_free}
        return {name: value for name, value in state.items() if name != "members"}

    @classmethod
    def from_state(cls, members: list[Member], state: dict[str, Any]) -> "Ensemble":
        blends: dict[str, Any] = {
            n: stored_blend(state[n]) for n in ("blend", "label_free_blend") if state[n]
        }
        return cls(members, **state | blends)


@torch.no_grad()
@torch_threads_only()
def _logits_of(
    fitted: list[tuple[Member, State]], task: Task, labels: Labels, nodes: Tensor
) -> Tensor:
    found = []
    for member, state in fitted:
        found.append(member.logits(task, labels, state, nodes))
        task.forget()
    return torch.stack(found)
