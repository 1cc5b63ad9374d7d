"""Auto's members by name, and any method as one of them."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from graph_reg import methods
from graph_reg.core.errors import GraphRegError
from graph_reg.core.import_paths import find, public_path
from graph_reg.core.settings import plain_settings
from graph_reg.data import NodeDataModule, Split
from graph_reg.ensemble import MEMBERS, Member, State, Task
from graph_reg.graph import Labels
from graph_reg.methods.method import Method
from graph_reg.methods.training import train, trainer_place

# Methods' defaults suit a schedule that is so many times as long as that of Auto's own networks.
_EPOCH_FACTOR = 3


def build_member(given: Any) -> tuple[Member, str | dict[str, Any]]:
    """From a name, a class, a new method or `{name: settings}`. Also how a checkpoint names it."""
    settings = {}
    if isinstance(given, Method):
        given, settings = type(given), dict(given.hparams)
    elif isinstance(given, Mapping) and len(given) == 1:
        ((given, settings),) = given.items()
    found = find(given, vars(methods) | MEMBERS) if isinstance(given, str) else given
    if not (isinstance(found, type) and issubclass(found, Method | Member)):
        raise GraphRegError(
            f"{given!r} cannot be a member; give one of {', '.join(MEMBERS)}, or a subclass of "
            "NodeClassifier or of Member."
        )
    if issubclass(found, Method) and (found.transductive or found.cross_validates):
        raise GraphRegError(
            f"{found.__name__} is bound to one graph's nodes; it cannot be a member."
        )
    try:
        member = MethodMember(found, settings) if issubclass(found, Method) else found(**settings)
    except TypeError as error:
        raise GraphRegError(f"Cannot build the member {found.__name__}: {error}.") from error
    name = given if isinstance(given, str) else public_path(found)
    return member, {name: plain_settings(settings)} if settings else name


class MethodMember(Member):
    """Trains a method on each fold in turn, with no validation."""

    def __init__(self, method: type[Method], settings: dict[str, Any]) -> None:
        self.method, self.settings = method, settings
        self.tasks = method.supported_tasks
        self.reads_labels = method.reads_labels

    @property
    def title(self) -> str:
        return self.method.__name__

    def fit(self, task: Task, labels: Labels) -> State:
        method, place = self._new(int(torch.randint(2**31, ()))), trainer_place(task.device)
        train(method, _Fold(task, labels), None, max_epochs=_EPOCH_FACTOR * task.epochs, **place)
        return {"weights": dict(method.state_dict()), "seed": method.seed}

    def logits(self, task: Task, labels: Labels, state: State, nodes: Tensor) -> Tensor:
        method = self._new(state["seed"])
        method.build(task.features.shape[1], task.num_classes)
        method.load_state_dict(state["weights"])
        network = method.eval().network(labels)
        with torch.no_grad():
            return network(task.features, task.graph)[nodes]

    def _new(self, seed: int) -> Method:
        with torch.random.fork_rng([]):
            method = self.method(**copy.deepcopy(self.settings))
        method.seed = seed
        return method


class _Fold(NodeDataModule):
    """A task with these labels and no others."""

    def __init__(self, task: Task, labels: Labels) -> None:
        super().__init__()
        classes = torch.full((task.graph.num_nodes,), -1).index_copy(
            0, labels.nodes, labels.classes
        )
        values, target = labels.values, task.target
        if values is not None:
            values = values.new_zeros(len(classes), task.num_classes).index_copy(
                0, labels.nodes, values
            )
        self._adopt(task.features, task.graph, classes, target.names, target.task, values)
        self._use_split(Split(labels.nodes))
        self.target = target  # All members must predict on one scale.
        self.has_suggested_labels = not task.has_fair_shares

    def setup(self, stage: str | None = None) -> None:
        pass

    def fitted_state(self) -> dict[str, Any]:
        return {}
