"""GraphENS: Neighbor-Aware Ego Network Synthesis (Park, Song and Yang, ICLR 2022)."""

from typing import Any

import torch
from torch import Tensor
from torch.distributions import Beta

from graph_reg.augment.oversample import oversample
from graph_reg.backbones.base import evaluating
from graph_reg.core.errors import check_range
from graph_reg.graph import Batch, Graph, Labels
from graph_reg.graph.mixed import append_rows
from graph_reg.graph.ordering import pack, ranks_in_groups, unpack
from graph_reg.graph.watched import WatchedFeatures
from graph_reg.methods.base import NodeClassifier

# New nodes have dense features. Beyond so many cells, a sample of them stands for all.
MAX_NEW_CELLS = 2**22


def draw_partners(train: Labels, count: int) -> Tensor:
    """Training nodes, a class of n being drawn in proportion to log n."""
    sizes = torch.bincount(train.classes)[train.classes]
    odds = sizes.log() / sizes + 1e-12
    return train.nodes[torch.multinomial(odds, max(1, count), replacement=True)[:count]]


def mix_rows(own: Tensor, other: Tensor, saliency: Tensor, protected: Tensor) -> Tensor:
    """Mix the rows, but keep `own` in `protected` coordinates, drawn by the other's saliency."""
    shares = Beta(2.0, 2.0).sample((len(own), 1)).to(own.device)
    mixed = other.lerp(own, shares)
    most = int(protected.max()) if len(own) else 0
    race = (saliency + 1e-10) / torch.rand_like(own).log_().neg_()
    columns = race.topk(most, dim=1).indices
    keep = torch.arange(most, device=own.device) < protected[:, None]
    values = torch.where(keep, own.gather(1, columns), mixed.gather(1, columns))
    return mixed.scatter_(1, columns, values)


def draw_neighbors(graph: Graph, parents: Tensor, own_share: Tensor) -> tuple[Tensor, Tensor]:
    """Edges to a new node for each row of `parents`, from a blend of those two's neighbours.

    Its degree is a random node's, but at most its first parent's.
    """
    degrees, links = graph.neighbors.counts, graph.neighbors.select_rows(parents.flatten())
    odds = torch.stack([own_share, 1 - own_share], dim=1) / degrees[parents]
    keys, slots = pack(links.rows >> 1, links.columns).unique(return_inverse=True)
    odds = odds.new_zeros(len(keys)).index_add_(0, slots, odds.flatten()[links.rows])
    new, old = unpack(keys)
    wanted = degrees[torch.randint_like(parents[:, 0], graph.num_nodes)]
    wanted = wanted.minimum(degrees[parents[:, 0]])
    # The first to arrive, at rates in proportion to the odds, are a sample without replacement.
    drawn = ranks_in_groups(new, torch.empty_like(odds).exponential_() / odds) < wanted[new]
    return old[drawn], new[drawn] + graph.num_nodes


class GraphENS(NodeClassifier):
    """Makes new nodes of rare classes by mixing a node's features and neighbours with any other's.

    Args:
        oversampling: Every class is filled to so many times the size of the largest.
        protected_share: k, the largest share of the features that a partner may not touch.
        temperature: τ, which softens the predictions by which two nodes are compared.

    Example:
        >>> predictor = train(GraphENS(oversampling=1), data, max_epochs=30)
    """

    memory_factor = 2.0
    search_space = {
        **NodeClassifier.search_space,
        "protected_share": [0.01, 0.05],
        "temperature": [1.0, 2.0],
    }

    def __init__(
        self,
        oversampling: float = 2.0,
        protected_share: float = 0.01,
        temperature: float = 2.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.oversampling = check_range("oversampling", oversampling, 1, 100)
        self.protected_share = check_range("protected_share", protected_share, 0, 1)
        self.temperature = check_range("temperature", temperature, 0, ends="()")

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        features, graph, train = batch.features, batch.graph, batch.train
        copies = oversample(train, self.oversampling)
        wanted, room = len(copies), max(1, MAX_NEW_CELLS // features.shape[1])
        if wanted > room:
            sample = torch.randperm(wanted, device=self.device)[:room]
            copies = copies.select(sample)
        partners = draw_partners(train, len(copies))
        watched = WatchedFeatures(features)
        with evaluating(self):
            logits = self(watched, graph)
        saliency = watched.ascent(train.cross_entropy(logits), partners).to_dense().abs()
        predicted = (graph.mean_matrix @ logits.detach() / self.temperature).log_softmax(dim=1)
        own, other = predicted[copies.nodes], predicted[partners]
        distance = (own.exp() * (own - other)).sum(dim=1).nan_to_num()  # κ

        limit = int(self.protected_share * features.shape[1])
        protected = ((distance / 3).sigmoid() * limit).long().clamp(min=1)
        own, other = (features.select_rows(nodes).to_dense() for nodes in (copies.nodes, partners))
        features = append_rows(features, mix_rows(own, other, saliency, protected))
        parents = torch.stack([copies.nodes, partners], dim=1)
        edges = draw_neighbors(graph, parents, distance.sigmoid())
        logits = self(features, graph.with_edges(*edges, new_nodes=len(copies)))
        turns = torch.arange(wanted, device=self.device) % room
        train = train.extended(graph.num_nodes + turns, copies.classes[turns])
        return {"cross_entropy": train.cross_entropy(logits)}
