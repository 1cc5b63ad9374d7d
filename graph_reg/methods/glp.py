"""GLP: Label Efficient Semi-Supervised Learning via Graph Filtering (Li et al., CVPR 2019)."""

import math
from functools import partial
from typing import Any, Literal, get_args

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from graph_reg.backbones import Backbone, Wrapper
from graph_reg.core.errors import check_choice, check_range
from graph_reg.data import NodeDataModule
from graph_reg.graph import Batch, DenseFeatures, Features, Graph, MixedFeatures
from graph_reg.graph.propagation import page_rank, power
from graph_reg.methods.base import HookedNetwork, NodeClassifier
from graph_reg.methods.checks import BYTES_PER_FEATURE

Filter = Literal["rnm", "ar"]
_BLOCK_COLUMNS = 64


class Smoothed(Wrapper):
    """The backbone without edges, on features that a low-pass filter has smoothed."""

    def __init__(self, backbone: Backbone, filter: Filter, strength: int) -> None:
        super().__init__(backbone)
        self.filter = filter
        self.strength = strength

    def smooth(self, graph: Graph, signal: Tensor) -> Tensor:
        if self.filter == "rnm":
            return power(graph.gcn_matrix, signal, self.strength)
        return page_rank(graph.gcn_matrix, signal, 4 * self.strength, 1 / (1 + self.strength))

    def inputs(self, features: Features, graph: Graph) -> tuple[Features, Graph]:
        smoothed = MixedFeatures(partial(self.smooth, graph), graph.num_nodes, features)
        return smoothed, graph.without_edges


class GLP(NodeClassifier):
    """Smooths the features once, then trains the backbone without edges on the labelled rows.

    Args:
        filter: `rnm` is Â^k, and `ar` approximates (I + a·(I − Â))⁻¹.
        strength: k or a. The authors take 5 and 10 at 20 labels a class, and twice that at 4.

    Example:
        >>> predictor = train(GLP(strength=2), data, max_epochs=30)
    """

    needs_whole_graph = True
    search_space = {**NodeClassifier.search_space, "strength": [2, 5, 10]}

    def __init__(self, filter: Filter = "rnm", strength: int = 5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filter = check_choice("filter", filter, get_args(Filter))
        self.strength = check_range("strength", strength, 1, 1000)

    def step_bytes(self, data: NodeDataModule) -> float:
        smoothed = len(data.train_labels) * data.num_features
        return super().step_bytes(data) + BYTES_PER_FEATURE * smoothed

    def wrapped_backbone(self) -> Smoothed:
        return Smoothed(self.backbone, self.filter, self.strength)

    def labelled_rows(self, batch: Batch) -> Tensor:
        """The smoothed features of the training nodes, a few columns at a time."""
        width = batch.features.shape[1]
        columns = torch.arange(width, device=self.device).chunk(math.ceil(width / _BLOCK_COLUMNS))
        blocks = (batch.features @ one_hot(chosen, width).T.float() for chosen in columns)
        smooth = self.wrapped_backbone().smooth
        return torch.cat([smooth(batch.graph, b)[batch.train.nodes] for b in blocks], dim=1)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        if isinstance(self.network(), HookedNetwork):  # Its inputs may change from step to step.
            return {"cross_entropy": batch.train.cross_entropy(self(batch.features, batch.graph))}
        rows = self.remember(self.labelled_rows, batch)
        logits = self.backbone(DenseFeatures(rows), Graph.edgeless(len(rows), self.device))
        loss = cross_entropy(logits, batch.train.classes, batch.train.class_weights)
        return {"cross_entropy": loss}
