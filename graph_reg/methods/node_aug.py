"""NodeAug: Semi-Supervised Node Classification with Data Augmentation (Wang et al., KDD 2020)."""

from typing import Any

import torch
from torch import Tensor

from graph_reg.augment.private_copies import private_copies
from graph_reg.core.errors import check_range
from graph_reg.core.settings import tenths
from graph_reg.graph import Batch
from graph_reg.methods.base import NodeClassifier
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.metrics.losses import kl_divergence, log_softmax, sharpen, softmax


class NodeAug(PseudoLabelMethod):
    """Edits the features and the surroundings of sampled nodes, and asks for the same predictions.

    Args:
        strength: p, which scales the probability of all three edits.
        alpha: α, the weight of the consistency loss.
        centres: How many nodes get an edited copy in a step.
        temperature: Sharpens the predictions that the copies must match. The paper's is 1: none.

    Example:
        >>> predictor = train(NodeAug(strength=0.3), data, max_epochs=30)
    """

    memory_factor = 1.7
    search_space = {
        **NodeClassifier.search_space,
        "strength": tenths(0.5),
        "alpha": tenths(1.0),
        "temperature": tenths(1.0),
    }

    def __init__(
        self,
        strength: float = 0.3,
        alpha: float = 1.0,
        centres: int = 64,
        temperature: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.strength = check_range("strength", strength, 0, 1)
        self.alpha = check_range("alpha", alpha, 0)
        self.centres = check_range("centres", centres, 1, 10_000)
        self.temperature = check_range("temperature", temperature, 0, ends="()")

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if self.ramp == 0:
            return {"cross_entropy": batch.train.cross_entropy(self(batch.features, batch.graph))}
        size = batch.graph.num_nodes
        centres = torch.randperm(size, device=self.device)[: self.centres].sort().values
        logits = self(*private_copies(batch.features, batch.graph, centres, self.strength))
        targets = self.align(softmax(logits[:size].detach()), batch.train)[centres]
        targets = sharpen(targets, self.temperature)
        divergence = kl_divergence(targets, log_softmax(logits[size : size + len(centres)]))
        return {
            "cross_entropy": batch.train.cross_entropy(logits),
            "consistency": self.ramp * self.alpha * divergence,
        }
