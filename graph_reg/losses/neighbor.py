"""NASA's neighbor-constrained loss (Bo et al. 2022, §3.3)."""

from torch import Tensor

from graph_reg.core.errors import check_range
from graph_reg.graph import SparseMatrix
from graph_reg.graph.conversion import build_graph
from graph_reg.losses.distributions import log_softmax, sharpen


def neighbor_constrained_loss(
    log_probabilities: Tensor, targets: Tensor, neighborhoods: SparseMatrix | None
) -> Tensor:
    """Eq. 7: (1/N) Σ_i Σ_j M_ij · KL(targets_i ‖ probabilities_j), with M the neighbourhoods.

    Summing over i first leaves one sparse product and no tensor with a row for each edge. Without
    neighbourhoods, M is the identity.
    """
    negative_entropy = targets * targets.clamp_min(1e-30).log()
    if neighborhoods is not None:
        negative_entropy = negative_entropy * neighborhoods.row_sums()[:, None]
        targets = neighborhoods.T @ targets
    return (negative_entropy.sum() - (targets * log_probabilities).sum()) / len(targets)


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
    mean = build_graph(edge_index, len(logits), edge_weight, None).mean_matrix
    log_probabilities = log_softmax(logits.float())
    targets = sharpen(mean @ log_probabilities.exp(), temperature).detach()
    return neighbor_constrained_loss(log_probabilities, targets, mean)
