"""Distributions over few classes. On the CPU, softmax is several times faster down the columns."""

from torch import Tensor


def softmax(logits: Tensor) -> Tensor:
    """`logits.softmax(dim=1)`."""
    return logits.t().softmax(dim=0).t()


def log_softmax(logits: Tensor) -> Tensor:
    """`logits.log_softmax(dim=1)`."""
    return logits.t().log_softmax(dim=0).t()


def sharpen(probabilities: Tensor, temperature: float) -> Tensor:
    """Each row to the power 1 / temperature, renormalised."""
    return softmax(probabilities.clamp_min(1e-30).log() / temperature)


def kl_divergence(targets: Tensor, log_probabilities: Tensor) -> Tensor:
    """The mean over the rows of KL(targets ‖ probabilities)."""
    return (targets * (targets.clamp_min(1e-30).log() - log_probabilities)).sum() / len(targets)


def soft_cross_entropy(targets: Tensor, logits: Tensor) -> Tensor:
    """The mean over the rows of −Σ targets · log softmax(logits)."""
    return -(targets * log_softmax(logits)).sum() / len(targets)
