"""GraphVAT: Graph Adversarial Training (Feng, He, Tang and Chua, IEEE TKDE 2019)."""

from typing import Any

import torch
from torch import Tensor

from graph_reg.augment.neighbor_replace import random_neighbors
from graph_reg.backbones.base import evaluating
from graph_reg.core.errors import check_range
from graph_reg.core.settings import tenths
from graph_reg.graph import Batch, Features
from graph_reg.graph.mixed import shifted
from graph_reg.graph.watched import WatchedFeatures
from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.metrics.losses import kl_divergence, log_softmax

# ξ. It only has to be small; at the authors' 1e-6, float32 would round most of its effect away.
PROBE_LENGTH = 1e-2


class GraphVAT(PseudoLabelMethod):
    """Perturbs each node's features adversarially, and asks for the same predictions.

    Args:
        alpha: α, the weight of agreeing with oneself under the virtual adversarial perturbation.
        beta: β, the weight of agreeing with neighbours under the graph adversarial perturbation.
        epsilon: ε, the length of the virtual perturbation.
        graph_epsilon: The length of the graph perturbation.
        sampled_neighbors: k, how many neighbours each node draws in a step.

    Example:
        >>> predictor = train(GraphVAT(epsilon=0.1), data, max_epochs=30)
    """

    memory_factor = 4.0
    search_space = {
        **NodeClassifier.search_space,
        "alpha": tenths(1.0),
        "beta": tenths(1.0),
        "epsilon": [0.03, 0.1, 0.3, 1.0],
    }

    def __init__(
        self,
        alpha: float = 0.5,
        beta: float = 0.5,
        epsilon: float = 0.3,
        graph_epsilon: float = 0.01,
        sampled_neighbors: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.alpha = check_range("alpha", alpha, 0)
        self.beta = check_range("beta", beta, 0)
        self.epsilon = check_range("epsilon", epsilon, 0)
        self.graph_epsilon = check_range("graph_epsilon", graph_epsilon, 0)
        self.sampled_neighbors = check_range("sampled_neighbors", sampled_neighbors, 1, 100)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        terms = {"cross_entropy": batch.train.cross_entropy(self(batch.features, batch.graph))}
        if self.ramp > 0:
            with evaluating(self):  # Dropout would drown the moves.
                virtual, adversarial = self.adversarial_losses(batch)
            terms["virtual"] = self.ramp * self.alpha * virtual
            terms["graph"] = self.ramp * self.beta * adversarial
        return terms

    def adversarial_losses(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The virtual and the graph term, unweighted."""
        features, graph = batch.features, batch.graph

        def predict(moved: Features) -> Tensor:
            return log_softmax(self(moved, graph))

        clean, noisy = WatchedFeatures(features), WatchedFeatures(features, PROBE_LENGTH)
        log_probabilities = predict(clean)
        own = log_probabilities.detach().exp()
        nodes = torch.arange(graph.num_nodes, dtype=torch.int32, device=graph.device)
        aligned = self.align(own, batch.train)
        draws = range(self.sampled_neighbors)
        sampled = [aligned[random_neighbors(graph.neighbors, nodes)] for _ in draws]

        def disagreement(logs: Tensor) -> Tensor:
            return torch.stack([kl_divergence(targets, logs) for targets in sampled]).sum()

        virtual_move = noisy.ascent(kl_divergence(own, predict(noisy)))
        graph_move = clean.ascent(disagreement(log_probabilities))
        return (
            kl_divergence(own, predict(shifted(features, virtual_move, self.epsilon))),
            disagreement(predict(shifted(features, graph_move, self.graph_epsilon))),
        )
