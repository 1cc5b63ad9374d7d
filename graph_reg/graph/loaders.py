"""What a trainer iterates over: the whole graph, or sampled parts of it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from graph_reg.graph import Batch, Graph

MIN_BATCH_SIZE = 16


class WholeGraph:
    """A loader of one batch. Unlike a `DataLoader` it costs nothing and draws no random number."""

    def __init__(self, batch: Batch) -> None:
        self.batch: Any = batch

    def __iter__(self) -> Iterator[Batch]:
        yield self.batch

    def __len__(self) -> int:
        return 1


class SampledSubgraphs:
    """Induced subgraphs of at most `size` nodes, enough of them to add up to the graph each epoch.

    Up to half of a batch is labelled nodes and their surroundings, however rare labels are. The
    rest surrounds random nodes, so a regularizer sees the whole graph in time. A batch costs time
    in proportion to its own size. Its randomness is torch's, which is seeded by epoch and rank.

    Args:
        whole: The graph to sample.
        size: The most nodes in a batch.
        ranks: The number of processes that share an epoch.
    """

    HOPS = 2

    def __init__(self, whole: Batch, size: int, ranks: int = 1) -> None:
        self.whole = whole
        self.size = size
        graph = whole.graph
        self._steps = math.ceil(graph.num_nodes / size / ranks)
        # A centre and its neighbours take half of its room, and leave half for the second hop.
        self._room_of_a_centre = 2 * len(graph.pattern) / graph.num_nodes
        self._places = torch.full((graph.num_nodes,), -1, dtype=torch.int32)

    def __len__(self) -> int:
        return self._steps

    def __iter__(self) -> Iterator[Batch]:
        for _ in range(self._steps):
            yield self.sample()

    def sample(self) -> Batch:
        graph, train = self.whole.graph, self.whole.train
        room = self.size // 2
        picks = _distinct_draws(len(train), self._centres(room))
        labelled = surroundings(graph, train.nodes[picks], room, self.HOPS)
        room = self.size - len(labelled)
        others = surroundings(
            graph, _distinct_draws(graph.num_nodes, self._centres(room)), room, self.HOPS
        )
        nodes = torch.cat([labelled, others]).unique()
        local = replace(train.select(picks), nodes=torch.searchsorted(nodes, train.nodes[picks]))
        subgraph = graph.subgraph(nodes, self._places)
        numbers = nodes if self.whole.nodes is None else self.whole.nodes[nodes]
        return Batch(self.whole.features.select_rows(nodes), subgraph, local, nodes=numbers)

    def _centres(self, room: int) -> int:
        return max(1, int(room / self._room_of_a_centre))


def surroundings(graph: Graph, centres: Tensor, room: int, hops: int) -> Tensor:
    """The centres, then their neighbours hop by hop; of a hop that overflows, a random part."""
    nodes = frontier = centres
    for _ in range(hops):
        reached = graph.pattern.select_rows(frontier).columns.long().unique()
        frontier = reached[~torch.isin(reached, nodes, assume_unique=True)]
        frontier = frontier[torch.randperm(len(frontier))[: room - len(nodes)]]
        nodes = torch.cat([nodes, frontier])
    return nodes


def _distinct_draws(population: int, count: int) -> Tensor:
    """Up to `count` different numbers below `population`, in time that follows `count`."""
    if population <= 8 * count:
        return torch.randperm(population)[:count]
    return torch.randint(population, (count,)).unique()
