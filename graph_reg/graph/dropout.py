"""Dropout and uniform numbers by hashing, several times faster on the CPU than a draw for each.

Each entry owns a fixed random 32-bit key k. A mask draws an odd a and any b, and keeps the entries
whose (a·k + b) mod 2³² passes a threshold. That map is a bijection, so within a mask the entries
are as independent as their keys; and any ordering of the keys gives the same mask, which spares a
sparse matrix's transpose from reordering it.
"""

from functools import lru_cache

import torch
from torch import Tensor

_HALF_RANGE = 2**31
_select = torch.ops.aten.threshold_backward.grad_input


@lru_cache(maxsize=8)
def _key_pool(size: int, device: torch.device) -> Tensor:
    generator = torch.Generator().manual_seed(size)
    keys = torch.randint(-_HALF_RANGE, _HALF_RANGE, (size,), dtype=torch.int32, generator=generator)
    return keys.to(device)


def entry_keys(count: int, device: torch.device) -> Tensor:
    """The keys of `count` entries."""
    return _key_pool(1 << count.bit_length(), device)[:count]


class _Hash:
    def __init__(self, generator: torch.Generator | None) -> None:
        device = None if generator is None else generator.device
        draws = torch.randint(-_HALF_RANGE, _HALF_RANGE, (2,), generator=generator, device=device)
        multiplier, self._offset = draws.tolist()
        self._multiplier = multiplier | 1

    def hashes(self, keys: Tensor) -> Tensor:
        return torch.add(keys.new_full((), self._offset), keys, alpha=self._multiplier)


class DropoutMask(_Hash):
    """One draw of a mask that drops entries with probability `rate`."""

    def __init__(self, rate: float, generator: torch.Generator | None = None) -> None:
        super().__init__(generator)
        self._highest_dropped = max(int(rate * 2 * _HALF_RANGE), 1) - _HALF_RANGE - 1

    def apply(self, keys: Tensor, values: Tensor) -> Tensor:
        """The float32 `values` with zeros where they are dropped, without gradients."""
        hashes = self.hashes(keys)
        # ReLU's backward kernel compares and selects in one pass, here among the floats' bits.
        _select(values.view(torch.int32), hashes, self._highest_dropped, grad_input=hashes)
        return hashes.view(torch.float32)


def dropout(values: Tensor, rate: float, generator: torch.Generator | None = None) -> Tensor:
    """Zero each entry with probability `rate`, and scale the rest to keep the mean."""
    if rate == 0:
        return values
    keys = entry_keys(values.numel(), values.device).view(values.shape)
    scale = keys.new_full((), 1 / (1 - rate), dtype=torch.float32)
    return values * DropoutMask(rate, generator).apply(keys, scale).to(values.dtype)


def uniform(count: int, device: torch.device, generator: torch.Generator | None = None) -> Tensor:
    """So many numbers between 0 and 1, both included."""
    hashes = _Hash(generator).hashes(entry_keys(count, device))
    return hashes.float().mul_(0.5 / _HALF_RANGE).add_(0.5)
