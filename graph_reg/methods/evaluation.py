"""Scores of some nodes' logits, and sharing their computation among ranks."""

from collections.abc import Callable

from lightning.pytorch.strategies import Strategy
from torch import Tensor
from torch.nn.functional import cross_entropy

from graph_reg.metrics import balanced_accuracy, confusion_matrix, macro_f1


def scores(stage: str, logits: Tensor, classes: Tensor) -> dict[str, Tensor]:
    """The loss, both accuracies and macro-F1, under the names that they are logged by."""
    confusion = confusion_matrix(logits.argmax(dim=1), classes, logits.shape[1])
    return {
        f"{stage}/loss": cross_entropy(logits, classes),
        f"{stage}/acc": confusion.trace() / len(classes),
        f"{stage}/balanced_acc": balanced_accuracy(confusion),
        f"{stage}/macro_f1": macro_f1(confusion),
    }


def shared_among_ranks(
    compute: Callable[[Tensor], Tensor], nodes: Tensor, strategy: Strategy
) -> Tensor:
    """`compute(nodes)` on every rank, with each node computed by just one."""
    ranks, rank = getattr(strategy, "world_size", 1), getattr(strategy, "global_rank", 0)
    if ranks == 1 or len(nodes) < ranks:
        return compute(nodes)
    own = compute(nodes[rank::ranks])
    outputs = own.new_zeros(len(nodes), own.shape[1])
    outputs[rank::ranks] = own
    return strategy.reduce(outputs, reduce_op="sum")
