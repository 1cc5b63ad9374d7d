"""The part of a graph that decides what a network of a few layers predicts for some nodes."""

from itertools import pairwise

import torch
from torch import Tensor

from graph_reg.graph.graph import Graph
from graph_reg.graph.ordering import pack
from graph_reg.graph.sparse import Pattern, SparseMatrix


class ReceptiveField(Graph):
    """The distinct `centres` and then, hop by hop, the nodes that send to them.

    `nodes` has their numbers in the whole graph. The outermost keep no edge, and their self-loops
    weigh as much as their degrees, so every degree is the true one.

    Example:
        >>> ReceptiveField.of(data.graph, torch.tensor([5]), hops=2).nodes[0]
        tensor(5)
    """

    def __init__(self, graph: Graph, nodes: Tensor, sizes: list[int]) -> None:
        super().__init__(graph.pattern, graph.weights)
        self.nodes, self._sizes = nodes, sizes
        self._layers: dict[SparseMatrix, list[SparseMatrix]] = {}

    @classmethod
    def of(cls, whole: Graph, centres: Tensor, hops: int) -> "ReceptiveField":
        places = torch.full((whole.num_nodes,), -1, dtype=torch.int32, device=whole.device)
        nodes, ring, sizes = centres[:0], centres, []
        for hop in range(hops + 1):
            if hop:
                senders = whole.with_senders(ring)
                ring = senders[places[senders] < 0]
            places[ring] = len(nodes) + torch.arange(len(ring), device=whole.device).int()
            nodes = torch.cat([nodes, ring])
            sizes.append(len(nodes))
        inner = whole.adjacency.select_rows(nodes[: len(nodes) - len(ring)])
        rows = torch.cat([inner.pattern.rows, places[ring]])
        columns = torch.cat([places[inner.pattern.columns], places[ring]])
        weights, order = (
            torch.cat([inner.values, whole.degrees[ring]]),
            pack(rows, columns).argsort(),
        )
        pattern = Pattern(rows, columns[order], (len(nodes), len(nodes)))
        return cls(Graph(pattern, weights[order]), nodes, sizes)

    def to(self, device: torch.device) -> "ReceptiveField":
        return ReceptiveField(super().to(device), self.nodes.to(device), self._sizes)

    def by_layer(self, matrix: SparseMatrix, count: int) -> list[SparseMatrix]:
        if matrix not in self._layers:
            shapes = reversed(list(pairwise(self._sizes)))
            self._layers[matrix] = [_corner(matrix, *shape) for shape in shapes]
        return self._layers[matrix]


def _corner(matrix: SparseMatrix, height: int, width: int) -> SparseMatrix:
    pattern, end = matrix.pattern, int(matrix.pattern.offsets[height])
    corner = Pattern(pattern.rows[:end], pattern.columns[:end], (height, width))
    return SparseMatrix(corner, matrix.values[:end])
