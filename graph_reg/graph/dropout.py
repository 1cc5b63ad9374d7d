"""Dropout by hashing, several times faster on the CPU than drawing a number for each entry.

Each entry owns a fixed random 32-bit key k. A mask draws an odd a and any b, and keeps the entries
whose (a·k + b) mod 2³² passes a threshold. That map is a bijection, so within a mask the entries
are as independent as their keys; and any ordering of the keys gives the same mask, which spares a
sparse matrix's transpose from reordering it.
"""

from functools import lru_cache

import torch
from torch import Tensor

_HALF_RANGE = 2**31


@lru_cache(maxsize=8)
def _key_pool(size: int, device: torch.device) -> Tensor:
    generator = torch.Generator().manual_seed(size)
    keys = torch.randint(-_HALF_RANGE, _HALF_RANGE, (size,), dtype=torch.int32, generator=generator)
    return keys.to(device)


def entry_keys(count: int, device: torch.device) -> Tensor:
    """The keys of `count` entries."""
    return _key_pool(1 << count.bit_length(), device)[:count]


class DropoutMask:
    """One draw of a mask that drops entries with probability `rate`."""

    def __init__(self, rate: float, generator: torch.Generator | None = None) -> None:
        device = None if generator is None else generator.device
        draws = torch.randint(-_HALF_RANGE, _HALF_RANGE, (2,), generator=generator, device=device)
        multiplier, self._offset = draws.tolist()
        self._multiplier = multiplier | 1
        self._threshold = int(rate * 2 * _HALF_RANGE) - _HALF_RANGE
        self._scale = 1 / (1 - rate)

    def apply(self, keys: Tensor, values: Tensor) -> Tensor:
        """The masked and rescaled float32 `values`, without gradients."""
        hashes = torch.add(keys.new_full((), self._offset), keys, alpha=self._multiplier)
        # Multiplying the floats' bits by 0 or 1 works in place, where a conversion would copy.
        bits = hashes.ge_(self._threshold).mul_(values.view(torch.int32))
        return bits.view(torch.float32).mul_(self._scale)


def dropout(values: Tensor, rate: float, generator: torch.Generator | None = None) -> Tensor:
    """Zero each entry with probability `rate`, and scale the rest to keep the mean."""
    if rate == 0:
        return values
    keys = entry_keys(values.numel(), values.device).view(values.shape)
    factors = DropoutMask(rate, generator).apply(keys, keys.new_ones((), dtype=torch.float32))
    return values * factors.to(values.dtype)
