"""Correct and Smooth (Huang et al. 2021): two propagations after the network has trained."""

from typing import Any

import torch
from torch import Tensor, nn

from graph_reg import Batch, Supervised
from graph_reg.graph import Features, Graph
from graph_reg.graph.propagation import page_rank

STEPS = 50


class CorrectAndSmooth(Supervised):
    """Spreads the network's errors on the labelled nodes, and then its corrected predictions.

    Args:
        correction: The share of a node's error that comes from its neighbours.
        smoothing: The share of a node's prediction that comes from its neighbours.
    """

    supported_tasks = ("classes",)
    needs_whole_graph = True
    transductive = True  # It keeps the labels by their nodes' numbers.

    def __init__(self, correction: float = 0.8, smoothing: float = 0.8, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.correction = correction
        self.smoothing = smoothing

    def build_layers(self, num_features: int, num_classes: int) -> None:
        super().build_layers(num_features, num_classes)
        self.known: Tensor = nn.Buffer(torch.empty(0, num_classes))

    def after_training(self, batch: Batch) -> None:
        self.known = batch.train.one_hot(batch.graph.num_nodes, self.known.shape[1])

    def forward(self, features: Features, graph: Graph) -> Tensor:
        logits = super().forward(features, graph)
        if len(self.known) == 0:
            return logits
        probabilities, is_known = logits.softmax(dim=1), self.known.any(dim=1, keepdim=True)
        errors = (self.known - probabilities) * is_known
        spread = page_rank(graph.gcn_matrix, errors, STEPS, 1 - self.correction)
        # The paper's "autoscale": each node's correction is as large as a typical known error.
        sizes = spread.abs().sum(dim=1, keepdim=True).clamp_min(1e-9)
        corrected = probabilities + spread / sizes * errors.abs().sum() / is_known.sum()
        guesses = torch.where(is_known, self.known, corrected)
        return page_rank(graph.gcn_matrix, guesses, STEPS, 1 - self.smoothing).clamp_min(1e-9).log()
