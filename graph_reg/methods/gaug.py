"""What both forms of GAug share: Data Augmentation for GNNs (Zhao et al., AAAI 2021)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from graph_reg.augment.edge_scores import pair_scores, random_non_edges
from graph_reg.core.errors import check_range
from graph_reg.core.seeding import seed_generators
from graph_reg.graph import Batch, Graph
from graph_reg.methods.base import NodeClassifier

EDGE_MODEL_LR = 0.01


def edge_loss(embeddings: Tensor, graph: Graph) -> Tensor:
    """Logistic loss, half on the entries of A + I and half on a sample of the other pairs."""
    linked = softplus(-pair_scores(embeddings, graph.pairs)).sum()
    loops = softplus(-embeddings.square().sum(dim=1)).sum()
    count = graph.pairs.shape[1]
    others = pair_scores(embeddings, random_non_edges(graph, max(count, graph.num_nodes)))
    entries = (2 * linked + loops) / (2 * count + graph.num_nodes)
    return (entries + softplus(others).sum() / max(1, len(others))) / 2


class GAug(NodeClassifier):
    """A method with an edge model, which learns the graph alone before the first epoch.

    Args:
        edge_epochs: The steps of that training.
    """

    edge_model: nn.Module
    needs_whole_graph = True
    needs_edges = True
    memory_factor = 6.0

    def __init__(self, edge_epochs: int = 200, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.edge_epochs = check_range("edge_epochs", edge_epochs, 0)
        self.knows_edges = nn.Buffer(torch.tensor(0.0))  # A number, for weight averaging.

    def edge_model_loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def undecayed_parameters(self) -> list[nn.Parameter]:
        return [*super().undecayed_parameters(), *self.edge_model.parameters()]

    def on_train_start(self) -> None:
        if self.knows_edges:
            return
        seed_generators(self.seed, self.device)
        (batch,) = self.trainer.train_dataloader
        optimizer = torch.optim.Adam(self.edge_model.parameters(), EDGE_MODEL_LR, fused=True)
        for _ in range(self.edge_epochs):
            self.edge_model_loss(batch).backward()
            optimizer.step()
            optimizer.zero_grad()
        self.knows_edges.fill_(1)
