"""Sorting and selecting. On the CPU, NumPy and SciPy do these several times faster than torch."""

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

_HALF_WORD = 2**16


def _suits_numpy(values: Tensor) -> bool:
    return values.is_cpu and not torch.compiler.is_exporting()


def sort_values(values: Tensor) -> Tensor:
    """Sort a vector that needs no gradient."""
    if _suits_numpy(values):
        return torch.from_numpy(np.sort(values.numpy()))
    return values.sort().values


def true_positions(mask: Tensor) -> Tensor:
    """Where a boolean vector is true."""
    if _suits_numpy(mask):
        return torch.from_numpy(np.flatnonzero(mask.numpy()))
    return mask.nonzero()[:, 0]


def pack(major: Tensor, minor: Tensor) -> Tensor:
    """Join two non-negative 32-bit vectors into keys that sort by `major`, then by `minor`."""
    return torch.add(minor.long(), major.long(), alpha=2**32)


def unpack(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The inverse of `pack`."""
    return (keys >> 32).int(), keys.int()


def sorted_pairs(
    major: Tensor, minor: Tensor, bound: int, *, distinct: bool = False
) -> tuple[Tensor, Tensor]:
    """Pairs of numbers below `bound` in ascending order, as two int32 vectors."""
    if torch.compiler.is_exporting() or bound > _HALF_WORD:
        keys = sort_values(pack(major, minor))
        return unpack(keys.unique_consecutive() if distinct else keys)
    # Keys of 32 bits sort twice as fast.
    keys = sort_values(torch.add(minor.int(), major.int() - _HALF_WORD // 2, alpha=_HALF_WORD))
    keys = keys.unique_consecutive() if distinct else keys
    return (keys >> 16).add_(_HALF_WORD // 2), keys.bitwise_and_(_HALF_WORD - 1)


def stable_order(keys: Tensor) -> Tensor:
    """The int32 positions that sort non-negative 32-bit keys, equal keys staying in order."""
    return sort_values(pack(keys, torch.arange(len(keys), device=keys.device))).int()


def positions_in(ascending: Tensor, keys: Tensor) -> Tensor:
    """Where each key is in an ascending vector, or -1."""
    if len(ascending) == 0:
        return torch.full_like(keys, -1)
    positions = torch.searchsorted(ascending, keys).clamp_(max=len(ascending) - 1)
    return positions.masked_fill_(ascending.index_select(0, positions) != keys, -1)


def order_in_groups(groups: Tensor, scores: Tensor) -> Tensor:
    """The int32 positions that sort by group, and then by non-negative score."""
    # Non-negative floats sort as their bit patterns do.
    order = stable_order(scores.float().view(torch.int32))
    return order.index_select(0, stable_order(groups.index_select(0, order)))


def ranks_in_groups(groups: Tensor, scores: Tensor) -> Tensor:
    """Each element's place in its group, from 0 for the lowest of their non-negative scores."""
    order = order_in_groups(groups, scores).long()
    sizes = torch.bincount(groups)
    starts = (sizes.cumsum(0) - sizes).index_select(0, groups.index_select(0, order))
    ranks = torch.arange(len(order), device=order.device) - starts
    return torch.empty_like(ranks).index_copy_(0, order, ranks)


def kth_largest(values: Tensor, k: int) -> Tensor:
    """Counted from 1."""
    if _suits_numpy(values):
        return torch.as_tensor(np.partition(values.numpy(), -k)[-k])
    return values.kthvalue(len(values) + 1 - k).values


def by_column(
    offsets: Tensor, rows: Tensor, columns: Tensor, shape: tuple[int, int]
) -> tuple[Tensor, Tensor, Tensor]:
    """The columns, rows and former positions of a row-ordered matrix's entries, by column."""
    count = len(columns)
    if not columns.is_cpu or count <= _HALF_WORD:  # SciPy takes longer to set up than that to sort.
        positions = torch.arange(count, dtype=torch.int32, device=columns.device)
        ordered, order = sorted_pairs(columns, positions, max(count, shape[1]))
        return ordered, rows.index_select(0, order), order
    arrays = np.arange(count, dtype=np.int32), columns.numpy(), offsets.numpy()
    entries = scipy.sparse.csr_array(arrays, shape).tocsc().tocoo(copy=False)  # By counting.
    return (
        torch.from_numpy(entries.col),
        torch.from_numpy(entries.row),
        torch.from_numpy(entries.data),
    )
