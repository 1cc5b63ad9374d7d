"""Training the networks of all folds side by side, on a fixed schedule."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Batch, Labels
from graph_reg.graph.field import ReceptiveField
from graph_reg.graph.loaders import SampledSubgraphs
from graph_reg.tables.options import ALL_TASKS
from graph_reg.targets import Target

# Beyond either, a step takes a subgraph. Were it the free memory, a seed would not repeat.
STEP_NODES, STEP_BYTES = 40_000, 2 * 10**9
_LEARNING_RATE = 0.02
_AVERAGED_SHARE = 0.25
_LEAST_TRIAL_EPOCHS = 20


class Step(NamedTuple):
    """The epoch, counted from 1, and what a batch does not show of the labels."""

    epoch: int
    epochs: int
    labels_per_class: float
    has_fair_shares: bool
    target: Target


def with_prior(logits: Tensor, target: Target) -> Tensor:
    """A network starts near 0, and a short run would be spent on learning that tags are rare."""
    return (
        logits + target.logits(target.usual).to(logits.device) if target.task == "tags" else logits
    )


class NetworkMember(Member):
    """A member whose network holds a copy for each set of labels. The copies share their noise."""

    bytes_a_node: int
    tasks = ALL_TASKS

    @abstractmethod
    def network(self, task: Task, copies: int) -> nn.Module:
        """A new network. Each of its weights has the copies in its last dimension but one."""

    @abstractmethod
    def loss(self, network: Any, batch: Batch, known: Tensor, step: Step) -> Tensor:
        """The sum of the copies' losses.

        `known` has a row for each of `batch.train`, and a column for each copy: whether it may read
        that label.
        """

    @abstractmethod
    def hops(self, network: Any, step: Step) -> int | None:
        """How far from the labels this step's loss reads, or None if it reads every node."""

    @abstractmethod
    def weight_decay(self, labels_per_class: float) -> float: ...

    def trial_share(self, network: Any) -> float:
        """The share of the epochs after which it shows whether the network is of use."""
        return 0.25

    def peak_bytes(self, task: Task) -> float:
        """To predict, which takes the whole graph."""
        return task.graph.num_nodes * (self.bytes_a_node / 3 + 12 * task.num_classes)

    def remark(self, task: Task, fits: int) -> str | None:
        size = self._step_nodes(task, fits)
        return f"each step took at most {size:,} nodes" if size < task.graph.num_nodes else None

    def fit(self, task: Task, labels: Labels) -> State:
        return self.fit_each(task, [labels])[0]

    def fit_each(
        self,
        task: Task,
        label_sets: list[Labels],
        is_promising: Callable[[list[State]], bool] = lambda states: True,
    ) -> list[State]:
        """With no validation to choose an epoch, the last epochs' weights are averaged.

        It stops early unless the weights of that time are found promising.
        """
        whole, copies = label_sets[-1], len(label_sets)
        held = [torch.isin(whole.nodes, labels.nodes) for labels in label_sets]
        known, classes = torch.stack(held, dim=1).to(task.device), whole.classes.to(task.device)
        # In place of its class, each label carries its row of `known` into a batch.
        numbered = replace(whole, classes=torch.arange(len(whole)))
        batches = _Batches(task, numbered, self._step_nodes(task, copies))
        labels_per_class = len(whole) / task.num_classes

        network, decay = self.network(task, copies), self.weight_decay(labels_per_class)
        weights = network.to(task.device).state_dict()
        optimizer = torch.optim.Adam(
            network.parameters(), _LEARNING_RATE, weight_decay=decay, fused=True
        )
        means = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        averaged = max(1, int(_AVERAGED_SHARE * task.epochs))
        trial = max(_LEAST_TRIAL_EPOCHS, int(self.trial_share(network) * task.epochs))
        for epoch in range(1, task.epochs + 1):
            step = Step(epoch, task.epochs, labels_per_class, task.has_fair_shares, task.target)
            batch = batches.within(self.hops(network, step))
            rows = batch.train.classes
            shown = replace(batch, train=replace(batch.train, classes=classes[rows]))
            optimizer.zero_grad()
            self.loss(network, shown, known[rows], step).backward()
            optimizer.step()
            if epoch > task.epochs - averaged:
                means = {name: means[name] + weights[name] / averaged for name in weights}
            elif epoch == trial:
                states = _of_each_copy(weights, copies)
                if not is_promising(states):
                    return states
        return _of_each_copy(means, copies)

    def _step_nodes(self, task: Task, copies: int) -> int:
        return min(STEP_NODES, STEP_BYTES // copies // (self.bytes_a_node + 40 * task.num_classes))

    def restored(self, task: Task, state: State) -> Any:
        with torch.random.fork_rng([]):
            network = self.network(task, 1)
        network.load_state_dict(state, assign=True)
        return network.eval()


class _Batches:
    """For each step, as little of the graph as it reads, or a sample of `size` nodes of that."""

    def __init__(self, task: Task, labels: Labels, size: int) -> None:
        self._whole = Batch(task.features, task.graph, labels)
        self._device, self._size = task.device, size
        self._sampler = SampledSubgraphs(self._whole, size)
        self._kept: dict[int | None, Batch | None] = {}

    def within(self, hops: int | None) -> Batch:
        if hops not in self._kept:
            exact = _narrowed(self._whole, hops)
            fits = exact.graph.num_nodes <= self._size
            self._kept[hops] = exact.to(self._device) if fits else None
        return self._kept[hops] or _narrowed(self._sampler.sample(), hops).to(self._device)


def _narrowed(batch: Batch, hops: int | None) -> Batch:
    if hops is None:
        return batch
    field = ReceptiveField.of(batch.graph, batch.train.nodes, hops)
    labels = replace(batch.train, nodes=torch.arange(len(batch.train)))
    return Batch(batch.features.select_rows(field.nodes), field, labels)


def _of_each_copy(weights: State, copies: int) -> list[State]:
    return [{n: each[..., [k], :].cpu() for n, each in weights.items()} for k in range(copies)]
