"""GraphSAGE (Hamilton et al. 2017): PyG's model, with its weights, in a faster order."""

from typing import Any

from torch import Tensor
from torch.nn.functional import linear, normalize
from torch_geometric import nn as pyg


class _ProjectFirst(pyg.SAGEConv):
    """A mean or a sum commutes with the projection, so messages need not be as wide as features."""

    # Otherwise this class may inherit its parent's compiled version, which ignores edge masks.
    propagate = pyg.MessagePassing.propagate

    def forward(self, x: Tensor, edge_index: Tensor, size: Any = None) -> Tensor:
        if self.project or self.aggr not in ("mean", "sum", "add"):
            return super().forward(x, edge_index, size)
        projected = linear(x, self.lin_l.weight)
        # propagate_type: (x: OptPairTensor)
        out = self.propagate(edge_index, x=(projected, projected), size=size)
        if self.lin_l.bias is not None:
            out = out + self.lin_l.bias
        if self.root_weight:
            out = out + self.lin_r(x)
        return normalize(out) if self.normalize else out


class GraphSAGE(pyg.GraphSAGE):
    """Each layer adds a map of the node's own row to a map of its neighbours' mean."""

    def init_conv(self, in_channels: int, out_channels: int, **kwargs: Any) -> pyg.MessagePassing:
        is_lazy = in_channels == -1  # Its weights exist only once its own layers have been called.
        return (pyg.SAGEConv if is_lazy else _ProjectFirst)(in_channels, out_channels, **kwargs)
