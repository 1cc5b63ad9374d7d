"""GraphSMOTE: Imbalanced Node Classification on Graphs (Zhao, Zhang and Wang, WSDM 2021)."""

from dataclasses import replace
from typing import Any, Literal, get_args

import torch
from torch import Tensor, nn

from graph_reg.augment.edge_scores import pair_scores, random_non_edges
from graph_reg.augment.oversample import oversample
from graph_reg.backbones import GCN, Backbone, Wrapper
from graph_reg.core.errors import GraphRegError, check_choice, check_range
from graph_reg.graph import Batch, DenseFeatures, Features, Graph, Labels, dropout
from graph_reg.graph.ordering import pack, unpack
from graph_reg.methods.base import NodeClassifier

Variant = Literal["T", "O"]
MAX_CANDIDATES = 1024


def nearest_in_class(hidden: Tensor, copies: Labels, train: Labels) -> Tensor:
    """For each copy, the closest other training node of its class; itself if there is none."""
    nearest = copies.nodes.clone()
    for label in copies.classes.unique():
        own, members = copies.classes == label, train.nodes[train.classes == label]
        members = members[torch.randperm(len(members), device=members.device)[:MAX_CANDIDATES]]
        distances = torch.cdist(hidden[copies.nodes[own]], hidden[members])
        distances[copies.nodes[own][:, None] == members] = torch.inf
        nearest[own] = members[distances.argmin(dim=1)]
    return nearest


def reconstruction_loss(embeddings: Tensor, graph: Graph) -> Tensor:
    """The squared error of the edge scores. A sample of non-edges weighs as much as the edges."""
    others = random_non_edges(graph, graph.pairs.shape[1])
    missed = (1 - pair_scores(embeddings, graph.pairs).sigmoid()).square().sum()
    invented = pair_scores(embeddings, others).sigmoid().square().sum()
    return len(graph.neighbors) * (
        missed / max(1, graph.pairs.shape[1]) + invented / max(1, others.shape[1])
    )


class EncoderAndHead(Wrapper):
    """The backbone as an encoder, then a graph convolution and a linear head."""

    def __init__(
        self, backbone: Backbone, convolution: Backbone, head: nn.Module, dropout: float
    ) -> None:
        super().__init__(backbone)
        self.convolution = convolution
        self.head = head
        self.dropout = dropout

    def forward(self, features: Features, graph: Graph) -> Tensor:
        return self.classify(self.encode(features, graph), graph)

    def embed(self, features: Features, graph: Graph) -> Tensor:
        return self.backbone(features, graph)

    def encode(self, features: Features, graph: Graph) -> Tensor:
        return self._activate(self.backbone(features, graph))

    def classify(self, hidden: Tensor, graph: Graph) -> Tensor:
        return self.head(self._activate(self.convolution(DenseFeatures(hidden), graph)))

    def _activate(self, values: Tensor) -> Tensor:
        return dropout(values.relu(), self.dropout if self.backbone.training else 0.0)

    @property
    def reach(self) -> int:
        return self.backbone.reach + 2


class GraphSMOTE(NodeClassifier):
    """Interpolates new nodes of rare classes in the hidden layer, and predicts their edges.

    The backbone is the encoder, with one layer fewer than `num_layers`. A graph convolution and a
    linear head follow it.

    Args:
        variant: `T` keeps the edges that score at least 0.5. `O` weights them by their scores, so
            that the labels train the edge predictor too.
        oversampling: Every class is filled to so many times the size of the largest.
        edge_loss_weight: The weight of the edge predictor's loss, which is a sum over the edges.

    Example:
        >>> predictor = train(GraphSMOTE(variant="O"), data, max_epochs=30)
    """

    memory_factor = 9.0
    trains_through_forward = False
    search_space = {**NodeClassifier.search_space, "oversampling": [1.0, 2.0, 3.0]}

    def __init__(
        self,
        variant: Variant = "T",
        oversampling: float = 2.0,
        edge_loss_weight: float = 1e-6,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.variant = check_choice("variant", variant, get_args(Variant))
        self.oversampling = check_range("oversampling", oversampling, 1, 100)
        self.edge_loss_weight = check_range("edge_loss_weight", edge_loss_weight, 0)
        check_range("num_layers", self.recipe.num_layers, 2)
        if self.recipe.is_built:
            raise GraphRegError(
                "GraphSMOTE sizes its own encoder; give backbone a name or a class."
            )

    def build_layers(self, num_features: int, num_classes: int) -> None:
        width, depth = self.recipe.hidden_channels, self.recipe.num_layers
        self.backbone = replace(self.recipe, num_layers=depth - 1).build(num_features, width)
        self.convolution = GCN(width, width, num_layers=1, dropout=0.0)
        self.head = nn.Linear(width, num_classes)
        self.edge_predictor = nn.Linear(width, width, bias=False)

    def wrapped_backbone(self) -> EncoderAndHead:
        return EncoderAndHead(self.backbone, self.convolution, self.head, self.recipe.dropout)

    def unused_settings(self) -> list[str]:
        return [name for name in super().unused_settings() if name == "num_layers"]

    def wire(self, graph: Graph, parents: Tensor, embeddings: Tensor) -> Graph:
        """Add a node for each row of `parents`, linked both ways to some of their neighbours."""
        links = graph.neighbors.select_rows(parents.flatten())
        candidates = pack((links.rows >> 1) + graph.num_nodes, links.columns).unique()
        pairs = torch.stack(unpack(candidates))
        scores = pair_scores(embeddings, pairs).sigmoid()
        weights = scores.repeat(2) if self.variant == "O" else None
        pairs = pairs if self.variant == "O" else pairs[:, scores >= 0.5]
        return graph.with_edges(pairs.flatten(), pairs.flip(0).flatten(), weights, len(parents))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        features, graph = self.backbone_inputs(batch.features, batch.graph)
        network, copies = self.wrapped_backbone(), oversample(batch.train, self.oversampling)
        hidden = network.encode(features, graph)
        partners = nearest_in_class(hidden.detach(), copies, batch.train)
        shares = torch.rand(self.sizes["num_classes"], 1, device=self.device)[copies.classes]
        hidden = torch.cat([hidden, hidden[copies.nodes].lerp(hidden[partners], shares)])
        embeddings = self.edge_predictor(hidden)
        grown = self.wire(graph, torch.stack([copies.nodes, partners], dim=1), embeddings)
        new_nodes = torch.arange(graph.num_nodes, grown.num_nodes, device=self.device)
        train = batch.train.extended(new_nodes, copies.classes)
        return {
            "cross_entropy": train.cross_entropy(network.classify(hidden, grown)),
            "edges": self.edge_loss_weight * reconstruction_loss(embeddings, graph),
        }
