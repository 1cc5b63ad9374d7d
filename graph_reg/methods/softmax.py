"""Softmax over few classes, several times faster on the CPU when it runs down the columns."""

from torch import Tensor


def softmax(logits: Tensor) -> Tensor:
    """`logits.softmax(dim=1)`."""
    return logits.t().softmax(dim=0).t()


def log_softmax(logits: Tensor) -> Tensor:
    """`logits.log_softmax(dim=1)`."""
    return logits.t().log_softmax(dim=0).t()
