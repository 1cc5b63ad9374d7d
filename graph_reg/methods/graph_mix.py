"""GraphMix: Improved Training of GNNs for Semi-Supervised Learning (Verma et al., AAAI 2021)."""

import math
from typing import Any

import torch
from torch import Tensor

from graph_reg.core.errors import check_range
from graph_reg.graph import Batch, Features, Graph
from graph_reg.graph.ordering import true_positions
from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.metrics.losses import sharpen, softmax


def mixed_loss(logits: Tensor, targets: Tensor, partners: Tensor, share: float) -> Tensor:
    """Binary cross-entropy between mixed predictions and mixed targets, over all entries.

    The last layer is linear, so mixing its logits is mixing the hidden layer before it.
    """
    mixed = logits[partners].lerp(logits, share).softmax(dim=1).clamp(1e-7, 1 - 1e-7)
    targets = targets[partners].lerp(targets, share)
    return -(targets * mixed.log() + (1 - targets) * (-mixed).log1p()).mean()


def unlabelled_share(ramp: float) -> float:
    """Near 0 through the first half of the ramp, then rising along a bell curve to 1."""
    return math.exp(-5 * (1 - max(0.0, 2 * ramp - 1)) ** 2)


class GraphMix(PseudoLabelMethod):
    """Tosses a coin between a plain step and one of mixup on the same weights without edges.

    Args:
        gamma: γ, the weight of the mixup of pseudo-labelled nodes.
        temperature: T, which sharpens the pseudo-labels.
        passes: How many passes with dropout a pseudo-label averages.

    Example:
        >>> predictor = train(GraphMix(gamma=3.0), data, max_epochs=30)
    """

    search_space = {
        **NodeClassifier.search_space,
        "gamma": [0.3, 1.0, 3.0, 10.0],
        "temperature": [0.1, 0.3, 0.5],
    }

    def __init__(
        self, gamma: float = 1.0, temperature: float = 0.1, passes: int = 10, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.gamma = check_range("gamma", gamma, 0)
        self.temperature = check_range("temperature", temperature, 0, ends="()")
        self.passes = check_range("passes", passes, 1, 1000)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        train, features, graph = batch.train, batch.features, batch.graph
        if self.ramp == 0 or torch.rand(()) < 0.5:
            return {"cross_entropy": train.cross_entropy(self(features, graph))}
        with torch.no_grad():
            guesses = softmax(self(features, graph))
            for _ in range(self.passes - 1):
                guesses += softmax(self(features, graph))
            guesses = self.align(guesses / self.passes, train)
        targets = train.overwrite(sharpen(guesses, self.temperature))
        weight = self.gamma * unlabelled_share(self.ramp)
        return {
            "labelled_mixup": self._mixup(features, train.nodes, targets),
            "unlabelled_mixup": weight * self._mixup(features, _draw_unlabelled(batch), targets),
        }

    def _mixup(self, features: Features, nodes: Tensor, targets: Tensor) -> Tensor:
        nodes = nodes.repeat(2) if len(nodes) == 1 else nodes  # Batch norm needs two rows.
        logits = self(features.select_rows(nodes), Graph.edgeless(len(nodes), nodes.device))
        partners = torch.randperm(len(nodes), device=nodes.device)
        return mixed_loss(logits, targets[nodes], partners, float(torch.rand(())))  # λ ~ Beta(1, 1)


def _draw_unlabelled(batch: Batch) -> Tensor:
    """As many as there are labels, with replacement. A sampled batch may have none to draw."""
    everyone = torch.ones(batch.graph.num_nodes, dtype=torch.bool, device=batch.graph.device)
    pool = true_positions(everyone.index_fill(0, batch.train.nodes, False))
    pool = pool if len(pool) else batch.train.nodes
    return pool[torch.randint(len(pool), (len(batch.train),), device=pool.device)]
