"""Training the networks of all folds side by side, on a fixed schedule."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Batch, Labels
from graph_reg.graph.loaders import SampledSubgraphs
from graph_reg.tables.options import ALL_TASKS
from graph_reg.targets import Target

# Beyond either, a step takes a subgraph. Were it the free memory, a seed would not repeat.
STEP_NODES, STEP_BYTES = 40_000, 2 * 10**9
_LEARNING_RATE = 0.02
_AVERAGED_SHARE = 0.25


class Step(NamedTuple):
    """The share of the training that is done, and what a batch does not show of the labels."""

    progress: float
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
    def weight_decay(self, labels_per_class: float) -> float: ...

    def peak_bytes(self, task: Task) -> float:
        """To predict, which takes the whole graph."""
        return task.graph.num_nodes * (self.bytes_a_node / 3 + 12 * task.num_classes)

    def remark(self, task: Task, fits: int) -> str | None:
        size = self._step_nodes(task, fits)
        return f"trained on batches of {size:,} nodes" if size < task.graph.num_nodes else None

    def fit(self, task: Task, labels: Labels) -> State:
        return self.fit_each(task, [labels])[0]

    def fit_each(self, task: Task, label_sets: list[Labels]) -> list[State]:
        """With no validation to choose an epoch, the last epochs' weights are averaged."""
        whole, copies = label_sets[-1], len(label_sets)
        held = [torch.isin(whole.nodes, labels.nodes) for labels in label_sets]
        known, classes = torch.stack(held, dim=1).to(task.device), whole.classes.to(task.device)
        # In place of its class, each label carries its row of `known` into a batch.
        batch = Batch(task.features, task.graph, replace(whole, classes=torch.arange(len(whole))))
        size, labels_per_class = self._step_nodes(task, copies), len(whole) / task.num_classes
        sampler = SampledSubgraphs(batch, size) if size < task.graph.num_nodes else None

        network, decay = self.network(task, copies), self.weight_decay(labels_per_class)
        weights = network.to(task.device).state_dict()
        optimizer = torch.optim.Adam(
            network.parameters(), _LEARNING_RATE, weight_decay=decay, fused=True
        )
        means = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        averaged = max(1, int(_AVERAGED_SHARE * task.epochs))
        for epoch in range(1, task.epochs + 1):
            batch = (sampler.sample() if sampler else batch).to(task.device)
            rows = batch.train.classes
            shown = replace(batch, train=replace(batch.train, classes=classes[rows]))
            optimizer.zero_grad()
            step = Step(epoch / task.epochs, labels_per_class, task.has_fair_shares, task.target)
            self.loss(network, shown, known[rows], step).backward()
            optimizer.step()
            if epoch > task.epochs - averaged:
                means = {name: means[name] + weights[name] / averaged for name in weights}
        return [{n: mean[..., [k], :].cpu() for n, mean in means.items()} for k in range(copies)]

    def _step_nodes(self, task: Task, copies: int) -> int:
        return min(STEP_NODES, STEP_BYTES // copies // (self.bytes_a_node + 40 * task.num_classes))

    def restored(self, task: Task, state: State) -> Any:
        with torch.device("meta"):
            network = self.network(task, 1)
        network.load_state_dict(state, assign=True)
        return network.eval()
