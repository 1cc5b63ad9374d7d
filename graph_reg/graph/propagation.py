"""Spreading a signal over many hops, one sparse product at a time."""

from torch import Tensor

from graph_reg.graph.sparse import SparseMatrix


def power(matrix: SparseMatrix, signal: Tensor, steps: int) -> Tensor:
    """matrix^steps · signal."""
    for _ in range(steps):
        signal = matrix @ signal
    return signal


def mean_of_powers(matrix: SparseMatrix, signal: Tensor, steps: int) -> Tensor:
    """The mean of matrix^k · signal for k from 0 to `steps`."""
    total = signal
    for _ in range(steps):
        total = (matrix @ total).add_(signal)
    return total / (steps + 1)


def page_rank(matrix: SparseMatrix, signal: Tensor, steps: int, restart: float) -> Tensor:
    """From Z = signal, `steps` times: Z ← (1 − restart) · matrix · Z + restart · signal."""
    spread = signal
    for _ in range(steps):
        spread = (matrix @ spread).lerp(signal, restart)
    return spread
