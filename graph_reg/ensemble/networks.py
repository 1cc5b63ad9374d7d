"""Training the networks of all folds side by side, on a fixed schedule."""

import math
from abc import abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, nn

from graph_reg.ensemble.member import Member, State
from graph_reg.ensemble.task import Task
from graph_reg.graph import Batch, Labels

# A pass holds as many folds as fit in this. Were it the free memory, a seed would not repeat.
PASS_BYTES = 2 * 10**9
_LEARNING_RATE = 0.02
_AVERAGED_SHARE = 0.25


class NetworkMember(Member):
    """A member whose network holds a copy for each set of labels. The copies share their noise."""

    bytes_a_node: int

    @abstractmethod
    def network(self, task: Task, copies: int) -> nn.Module:
        """A new network. Each of its weights has the copies in its last dimension but one."""

    @abstractmethod
    def objective(
        self, network: nn.Module, batch: Batch, known: Tensor
    ) -> Callable[[float], Tensor]:
        """The sum of the copies' losses, as a function of how much of the training is done.

        `known` has a row for each of `batch.train`, and a column for each copy: the class or -1.
        """

    @abstractmethod
    def weight_decay(self, labels_per_class: float) -> float: ...

    def peak_bytes(self, task: Task) -> float:
        return task.graph.num_nodes * (self.bytes_a_node + 40 * task.num_classes)

    def folds_a_pass(self, task: Task) -> int:
        return max(1, int(PASS_BYTES / self.peak_bytes(task)))

    def remark(self, task: Task, fits: int) -> str | None:
        passes = math.ceil(fits / self.folds_a_pass(task))
        return f"trained in {passes} batches of folds, to save memory" if passes > 1 else None

    def fit(self, task: Task, labels: Labels) -> State:
        return self.fit_each(task, [labels])[0]

    def fit_each(self, task: Task, label_sets: list[Labels]) -> list[State]:
        whole = label_sets[-1]
        batch = Batch(task.features, task.graph, whole).to(task.device)
        held = [torch.isin(whole.nodes, labels.nodes) for labels in label_sets]
        known = whole.classes[:, None].where(torch.stack(held, dim=1), -1).to(task.device)
        parts = known.split(self.folds_a_pass(task), dim=1)
        return [state for part in parts for state in self._train(task, batch, part)]

    def _train(self, task: Task, batch: Batch, known: Tensor) -> list[State]:
        """With no validation to choose an epoch, the last epochs' weights are averaged."""
        network = self.network(task, known.shape[1]).to(task.device)
        decay = self.weight_decay(len(known) / task.num_classes)
        optimizer = torch.optim.Adam(
            network.parameters(), _LEARNING_RATE, weight_decay=decay, fused=True
        )
        loss, weights = self.objective(network, batch, known), network.state_dict()
        means = {name: torch.zeros_like(weight) for name, weight in weights.items()}
        averaged = max(1, int(_AVERAGED_SHARE * task.epochs))
        for epoch in range(task.epochs):
            optimizer.zero_grad()
            loss((epoch + 1) / task.epochs).backward()
            optimizer.step()
            if epoch >= task.epochs - averaged:
                means = {name: means[name] + weights[name] / averaged for name in weights}
        return [
            {name: mean[..., [number], :].cpu() for name, mean in means.items()}
            for number in range(known.shape[1])
        ]

    def restored(self, task: Task, state: State) -> nn.Module:
        with torch.device("meta"):
            network = self.network(task, 1)
        network.load_state_dict(state, assign=True)
        return network.eval()
