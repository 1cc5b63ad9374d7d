"""Several small networks in one pass, which is far cheaper than a pass for each."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from graph_reg.graph import Features

# With fewer outputs, one product with mostly zeros is faster on the CPU than a batched one.
_NARROW = 10


class SideBySide(nn.Module):
    """Separate linear layers, whose outputs lie next to each other in one matrix."""

    def __init__(self, in_channels: int, out_channels: int, copies: int) -> None:
        super().__init__()
        bound = (6 / (in_channels + out_channels)) ** 0.5
        weight = torch.empty(in_channels, copies, out_channels).uniform_(-bound, bound)
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(copies, out_channels))

    def forward(self, rows: Tensor) -> Tensor:
        """From (nodes, copies · in_channels) to (nodes, copies · out_channels)."""
        if self.bias.shape[1] < _NARROW:
            blocks = torch.block_diag(*self.weight.permute(1, 2, 0))
            return linear(rows, blocks, self.bias.flatten())
        stacked = rows.unflatten(1, (len(self.bias), -1)).transpose(0, 1)
        outputs = torch.baddbmm(self.bias[:, None], stacked, self.weight.transpose(0, 1))
        return outputs.transpose(0, 1).flatten(1)

    def shared(self, features: Features) -> Tensor:
        """The same, where all copies have one input."""
        return (features @ self.weight.flatten(1)).add_(self.bias.flatten())
