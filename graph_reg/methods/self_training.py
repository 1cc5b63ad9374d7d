"""Self-training: our safeguards, with no paper's idea."""

from typing import Any

from torch import Tensor

from graph_reg.core.errors import check_range
from graph_reg.core.settings import tenths
from graph_reg.graph import Batch
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.metrics.losses import kl_divergence, log_softmax, sharpen


class SelfTraining(PseudoLabelMethod):
    """Trains each node towards its own sharpened prediction.

    It has the warm-up and the alignment, and nothing else. So a regularizer's lead over this
    baseline is what its own idea adds.

    Args:
        alpha: The weight of the self-training loss.
        temperature: Sharpens the targets. Lower is sharper.

    Example:
        >>> predictor = train(SelfTraining(), data, max_epochs=30)
    """

    search_space = {
        "dropout": tenths(0.9),
        "temperature": tenths(1.0),
        "alpha": tenths(1.0),
    }

    def __init__(self, alpha: float = 0.5, temperature: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = check_range("alpha", alpha, 0)
        self.temperature = check_range("temperature", temperature, 0, ends="()")

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        logits = self(batch.features, batch.graph)
        terms = {"cross_entropy": batch.train.cross_entropy(logits)}
        if self.ramp > 0:
            log_probabilities = log_softmax(logits)
            guesses = self.align(log_probabilities.detach().exp(), batch.train)
            divergence = kl_divergence(sharpen(guesses, self.temperature), log_probabilities)
            terms["self_training"] = self.ramp * self.alpha * divergence
        return terms
