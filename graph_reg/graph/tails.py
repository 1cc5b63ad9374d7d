"""Keeping an outlier or a heavy tail from flattening the rest of its column.

The result of either `fit` has a column for each feature and four rows: the lowest and the highest
value that is let through, and the centre and the width of an asinh, or a width of 0 for none.
"""

import torch
from torch import Tensor

# An outlier lies so many times the range of the middle 98% beyond that range.
_FENCE = 5
# A tail is heavy if the standard deviation is so many median deviations (a normal's is 1.5), and
# the kurtosis (3) shows that this comes from a few far values, not from two groups.
_HEAVY, _HEAVY_KURTOSIS = 3, 8
# The non-zeros of a sparse column, such as word weights, are skewed by nature.
_SPARSE_FENCE, _SPARSE_HEAVY = 10, 100
_SAMPLE_ROWS = 20_000


def fit_dense(x: Tensor) -> Tensor:
    ordered = x[:: len(x) // _SAMPLE_ROWS + 1].sort(dim=0).values
    edge = min(max(1, len(ordered) // 100), (len(ordered) - 1) // 2)
    low, centre, high = ordered[[edge, len(ordered) // 2, -1 - edge]]
    reach = torch.where(high > low, _FENCE * (high - low), torch.inf)
    lows, highs = low - reach, high + reach
    # Where there are outliers, they become the most extreme of the other values.
    lows = torch.where((x < lows).any(0), x.where(x >= lows, torch.inf).amin(0), lows)
    highs = torch.where((x > highs).any(0), x.where(x <= highs, -torch.inf).amax(0), highs)
    offsets = ordered.clamp(lows, highs) - centre
    typical = offsets.abs().where(offsets != 0, torch.nan).nanmedian(dim=0).values
    deviation, mean = torch.std_mean(offsets, dim=0, correction=0)
    kurtosis = ((offsets - mean) / deviation).pow(4).mean(dim=0)
    widths = torch.where((deviation > _HEAVY * typical) & (kurtosis > _HEAVY_KURTOSIS), typical, 0)
    return torch.stack([lows, highs, centre, widths])


def fit_sparse(columns: Tensor, values: Tensor, width: int) -> Tensor | None:
    """From the entries of a sparse matrix. Zeros stay zeros."""
    columns, sizes = columns[values != 0], values[values != 0].abs()
    if len(sizes) == 0 or sizes.min() == sizes.max():
        return None
    sizes, order = sizes.sort()
    columns, order = columns[order].sort(stable=True)
    sizes, counts = sizes[order], columns.bincount(minlength=width)
    ends = counts.cumsum(0)
    high, median = (
        sizes[(ends - 1 - skipped).clamp(min=0)]
        for skipped in ((counts // 100).clamp(min=1), counts // 2)
    )
    highs = torch.where(counts > 2, _SPARSE_FENCE * high, torch.inf)
    inside = sizes <= highs[columns]
    largest = sizes.new_zeros(width).scatter_reduce(0, columns[inside], sizes[inside], "amax")
    highs[columns[~inside]] = largest[columns[~inside]]
    widths = torch.where(largest > _SPARSE_HEAVY * median, median, 0)
    return torch.stack([-highs, highs, torch.zeros_like(highs), widths])


def tame(values: Tensor, tails: Tensor) -> Tensor:
    """Clip the values, and compress heavy tails. `tails` has a column for each last index."""
    lows, highs, centres, widths = tails.unbind()
    values = values.clamp(lows, highs)
    if not torch.compiler.is_exporting() and not widths.any():
        return values
    return torch.where(
        widths > 0, ((values - centres) / widths.where(widths > 0, 1)).asinh(), values
    )
