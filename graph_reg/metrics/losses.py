"""Losses, as pure functions that work in any training loop."""

from collections.abc import Callable
from typing import Literal

from torch import Tensor

from graph_reg.core.errors import check_range
from graph_reg.graph import Graph, SparseMatrix
from graph_reg.graph.conversion import build_graph

Reduction = Literal["mean", "sum"]


def softmax(logits: Tensor) -> Tensor:
    """Over the last dimension. On the CPU, it is several times faster with the nodes put last."""
    return logits.transpose(0, -1).softmax(dim=0).transpose(0, -1)


def log_softmax(logits: Tensor) -> Tensor:
    """The log of `softmax`."""
    return logits.transpose(0, -1).log_softmax(dim=0).transpose(0, -1)


def sharpen(probabilities: Tensor, temperature: float) -> Tensor:
    """Each row to the power 1 / temperature, renormalised."""
    return softmax(probabilities.clamp_min(1e-30).log() / temperature)


def kl_divergence(targets: Tensor, log_probabilities: Tensor) -> Tensor:
    """The mean over the rows of KL(targets ‖ probabilities)."""
    return (targets * (targets.clamp_min(1e-30).log() - log_probabilities)).sum() / len(targets)


def soft_cross_entropy(targets: Tensor, logits: Tensor) -> Tensor:
    """The mean over the rows of −Σ targets · log softmax(logits)."""
    return -(targets * log_softmax(logits)).sum() / len(targets)


def neighbor_constrained_loss(
    log_probabilities: Tensor,
    graph: Graph,
    temperature: float,
    *,
    guesses: Tensor | None = None,
    adjust: Callable[[Tensor], Tensor] | None = None,
    reduction: Reduction = "mean",
) -> Tensor:
    """NASA's loss (Bo et al. 2022, §3.3): (1/N) Σ_i Σ_j M_ij · KL(target_i ‖ probabilities_j).

    Node i's target is the sharpened mean of its neighbours' guesses, its own among them (Eq. 6).

    Args:
        log_probabilities: Of shape (nodes, classes), or (nodes, networks, classes) for the sum of
            several networks' losses.
        graph: The augmented graph.
        temperature: T in Eq. 6.
        guesses: What each node votes for, if not its own probabilities.
        adjust: Changes the mean votes before they are sharpened.
        reduction: Whether M averages or sums over a node's neighbours.
    """
    guesses = log_probabilities.detach().exp() if guesses is None else guesses
    # With the nodes last in memory, the sums over the classes are far faster.
    votes = _product(graph.mean_matrix, guesses).transpose(0, -1).contiguous().transpose(0, -1)
    targets = sharpen(adjust(votes) if adjust else votes, temperature).detach()
    matrix, negative_entropy = graph.mean_matrix, targets * targets.clamp_min(1e-30).log()
    if reduction == "sum":
        matrix = graph.adjacency
        negative_entropy = negative_entropy.flatten(1) * graph.degrees[:, None]
    # Summing over i first leaves one sparse product, and no tensor with a row for each edge.
    agreement = _product(matrix.T, targets) * log_probabilities
    return (negative_entropy.sum() - agreement.sum()) / len(targets)


def _product(matrix: SparseMatrix, values: Tensor) -> Tensor:
    return (matrix @ values.flatten(1)).view(values.shape)


def nasa_loss(
    logits: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None, temperature: float = 0.5
) -> Tensor:
    """Eq. 6 and 7 on plain tensors: how far each node's neighbours are from their sharpened mean.

    Args:
        logits: Of shape (nodes, classes), predicted on the augmented graph.
        edge_index: That graph's edges, of shape (2, edges).
        edge_weight: Their weights, if they have any.
        temperature: T in Eq. 6. Lower is sharper.

    Example:
        >>> nasa_loss(torch.randn(graph.num_nodes, 10), graph.edge_index).shape
        torch.Size([])
    """
    check_range("temperature", temperature, 0, ends="()")
    graph = build_graph(edge_index, len(logits), edge_weight, None)
    return neighbor_constrained_loss(log_softmax(logits.float()), graph, temperature)
