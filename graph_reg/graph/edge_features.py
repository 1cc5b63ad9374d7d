"""Features of edges."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from graph_reg.graph.ordering import pack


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
        wanted = pack(targets, sources)
        keys, rows = pad(self.keys, (0, 1), value=-1), pad(self.rows, (0, 0, 0, 1))
        places = torch.searchsorted(self.keys, wanted)
        return rows[places] * (keys[places] == wanted)[:, None]

    def to(self, device: torch.device) -> "EdgeFeatures":
        return EdgeFeatures(self.keys.to(device), self.rows.to(device))
