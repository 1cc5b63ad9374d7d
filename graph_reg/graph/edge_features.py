"""Features of edges."""

from dataclasses import dataclass

import torch
from torch import Tensor

from graph_reg.graph.ordering import pack, positions_in


@dataclass(frozen=True, eq=False)
class EdgeFeatures:
    """A row for each of some edges, found by their two ends.

    Augmented graphs share their original's, so features cost nothing unless a backbone reads them.
    """

    keys: Tensor
    rows: Tensor

    @classmethod
    def of(cls, sources: Tensor, targets: Tensor, rows: Tensor) -> "EdgeFeatures":
        """From edges in any order. An edge that repeats gets the mean of its rows."""
        keys, slots, counts = pack(targets, sources).unique(return_inverse=True, return_counts=True)
        sums = rows.new_zeros(keys.shape[0], rows.shape[1]).index_add(0, slots, rows)
        return cls(keys, sums / counts[:, None])

    def find(self, sources: Tensor, targets: Tensor) -> Tensor:
        """The rows of some edges. An edge that an augmentation has added gets zeros."""
        places = positions_in(self.keys, pack(targets, sources))
        if self.rows.numel() == 0:
            return self.rows.new_zeros(places.shape[0], self.rows.shape[1])
        return self.rows[places] * (places >= 0)[:, None]

    def to(self, device: torch.device) -> "EdgeFeatures":
        return EdgeFeatures(self.keys.to(device), self.rows.to(device))
