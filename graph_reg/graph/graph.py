"""The graph type."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from graph_reg.graph.ordering import pack, positions_in, sorted_pairs, true_positions, unpack
from graph_reg.graph.sparse import Pattern, SparseMatrix, cached

HOST = torch.device("cpu")
_CHUNK_NODES = 2**16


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


class Graph:
    """An immutable directed graph that caches its own normalised forms.

    It is stored as A + I: row i of `pattern` lists the nodes that send messages to i, in ascending
    order, and i itself exactly once. `weights` has a value for each of those entries, or is None
    if all are 1. `symmetric` promises that the matrix is its own transpose, which spares the
    backward pass from computing that. Build a graph with `from_edges`.

    Its matrices have the shape (nodes, nodes), and multiply tensors of shape (nodes, width).

    Example:
        >>> pair = Graph.from_edges(torch.tensor([0]), torch.tensor([1]), num_nodes=2)
        >>> (pair.mean_matrix @ torch.tensor([[1.0], [3.0]])).tolist()
        [[1.0], [2.0]]
    """

    def __init__(
        self,
        pattern: Pattern,
        weights: Tensor | None = None,
        edge_features: EdgeFeatures | None = None,
        *,
        symmetric: bool = False,
    ) -> None:
        self.pattern = pattern
        self.weights = weights
        self.edge_features = edge_features
        self.symmetric = symmetric
        self.num_nodes = pattern.shape[0]
        self.device = pattern.rows.device

    def __getstate__(self) -> dict[str, Any]:
        """A copy computes its normalised forms again, since those do not pickle."""
        names = ("pattern", "weights", "edge_features", "symmetric", "num_nodes", "device")
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_edges(
        cls,
        sources: Tensor,
        targets: Tensor,
        num_nodes: int,
        weights: Tensor | None = None,
        edge_features: EdgeFeatures | None = None,
    ) -> "Graph":
        """Build a graph from edges in any order.

        Repeated edges become one, with the sum of their weights if there are weights. Every node
        ends with one self-loop of weight 1, whatever loops were given.
        """
        nodes = torch.arange(num_nodes, dtype=torch.int32, device=sources.device)
        ends, shape = (torch.cat([targets, nodes]), torch.cat([sources, nodes])), (num_nodes,) * 2
        if weights is None:
            pairs = sorted_pairs(*ends, num_nodes, distinct=True)
            return cls(Pattern(*pairs, shape), None, edge_features)
        keys, slots = pack(*ends).unique(return_inverse=True)
        weights = torch.cat([weights * (sources != targets), weights.new_ones(num_nodes)])
        weights = weights.new_zeros(keys.shape).index_add(0, slots, weights)
        return cls(Pattern(*unpack(keys), shape), weights, edge_features)

    @classmethod
    def edgeless(cls, num_nodes: int, device: torch.device) -> "Graph":
        """A graph of self-loops alone, on which a graph network is a perceptron."""
        nodes = torch.arange(num_nodes, dtype=torch.int32, device=device)
        return cls(Pattern(nodes, nodes, (num_nodes, num_nodes)), symmetric=True)

    @cached
    def without_edges(self) -> "Graph":
        """The same nodes, `edgeless`."""
        loops = Graph.edgeless(self.num_nodes, self.device).pattern
        return Graph(loops, None, self.edge_features, symmetric=True)

    @cached
    def is_edge(self) -> Tensor:
        """For each entry of `pattern`, whether it is an edge and not a self-loop."""
        return self.pattern.rows != self.pattern.columns

    @cached
    def neighbors(self) -> Pattern:
        """`pattern` without the self-loops."""
        return self.pattern.select_entries(self.is_edge)

    @cached
    def edge_index(self) -> Tensor:
        """The edges as PyG lists them: sources above targets, without self-loops."""
        return torch.stack([self.neighbors.columns, self.neighbors.rows]).long()

    @property
    def edge_weight(self) -> Tensor | None:
        """The weights of `edge_index`, if the graph has any."""
        return None if self.weights is None else self.weights[self.is_edge]

    @property
    def edge_attr(self) -> Tensor | None:
        """The features of `edge_index`, if the graph has any."""
        return None if self.edge_features is None else self.edge_features.find(*self.edge_index)

    @cached
    def _linked_pairs(self) -> tuple[Tensor, Tensor]:
        keys, numbers = pack(*self.edge_index.aminmax(dim=0)).unique(return_inverse=True)
        return torch.stack(unpack(keys)).long(), numbers

    @property
    def pairs(self) -> Tensor:
        """A column for each two nodes that an edge joins in either direction, the lower first."""
        return self._linked_pairs[0]

    @property
    def undirected_pairs(self) -> Tensor:
        """For each edge of `edge_index`, its column in `pairs`, which only its reverse shares."""
        return self._linked_pairs[1]

    @cached
    def _keys(self) -> Tensor:
        return pack(self.pattern.rows, self.pattern.columns)

    def find(self, sources: Tensor, targets: Tensor) -> Tensor:
        """The entry of `pattern` of each of these edges, or -1 if the graph lacks it."""
        return positions_in(self._keys, pack(targets, sources))

    def links(self, pairs: Tensor) -> Tensor:
        """Whether each column's two nodes are one node, or are joined in either direction."""
        linked = self.find(pairs[0], pairs[1]) >= 0
        return linked if self.symmetric else linked | (self.find(pairs[1], pairs[0]) >= 0)

    @cached
    def adjacency(self) -> SparseMatrix:
        """A + I."""
        if self.weights is None:
            return SparseMatrix(self.pattern, torch.ones_like(self.pattern.rows, dtype=torch.float))
        return SparseMatrix(self.pattern, self.weights)

    @cached
    def edge_matrix(self) -> SparseMatrix:
        """A, without the self-loops."""
        return SparseMatrix(self.neighbors, self.adjacency.values[self.is_edge])

    @cached
    def degrees(self) -> Tensor:
        """Each node's weighted in-degree, its self-loop included."""
        return self.pattern.counts.float() if self.weights is None else self.adjacency.row_sums()

    @cached
    def degree_profile(self) -> Tensor:
        """Two columns: the log of each node's degree, and its mean among the node's neighbours."""
        own = self.degrees.log()[:, None]
        return torch.cat([own, self.neighbor_mean_matrix @ own], dim=1)

    @cached
    def gcn_matrix(self) -> SparseMatrix:
        """D^(-1/2) (A + I) D^(-1/2), with in-degrees on both sides, as in PyG's `GCNConv`."""
        scale = self.degrees.rsqrt()
        return self._scaled(scale, scale, self.symmetric)

    @cached
    def mean_matrix(self) -> SparseMatrix:
        """D^(-1) (A + I): its product averages over each node and its neighbours."""
        return self._scaled(self.degrees.reciprocal(), None, False)

    @cached
    def neighbor_mean_matrix(self) -> SparseMatrix:
        """Its product averages over each node's neighbours alone, and is zero if there are none."""
        return self.edge_matrix.scale_rows(
            self.edge_matrix.row_sums().clamp_min(1e-12).reciprocal()
        )

    def by_layer(self, matrix: SparseMatrix, count: int) -> list[SparseMatrix]:
        """One of its matrices, for each of so many layers.

        In a `ReceptiveField`, each keeps only the first rows: those that later layers read.
        """
        return [matrix] * count

    def _scaled(self, of_rows: Tensor, of_columns: Tensor | None, symmetric: bool) -> SparseMatrix:
        """A + I with a factor for each row, and perhaps for each column."""
        pattern, weights = self.pattern, self.weights

        def values(rows: Tensor, columns: Tensor) -> Tensor:
            found = of_rows.index_select(0, rows)
            found = found if weights is None else weights * found
            return found if of_columns is None else found * of_columns.index_select(0, columns)

        def transpose() -> SparseMatrix:  # Computing the values again beats reordering them.
            flipped = pattern.flipped
            return SparseMatrix(flipped, values(flipped.columns, flipped.rows))

        matrix = SparseMatrix(pattern, values(pattern.rows, pattern.columns))
        if symmetric:
            return SparseMatrix(pattern, matrix.values, lambda: matrix)
        return SparseMatrix(pattern, matrix.values, transpose) if weights is None else matrix

    @cached
    def undirected(self) -> "Graph":
        """The graph with each edge in both directions."""
        if self.symmetric:
            return self
        ends = torch.cat([self.edge_index, self.edge_index.flip(0)], dim=1)
        weights = None if self.edge_weight is None else self.edge_weight.repeat(2)
        return Graph.from_edges(ends[0], ends[1], self.num_nodes, weights).marked(symmetric=True)

    def with_symmetry_checked(self) -> "Graph":
        """The same graph, marked as symmetric if it is."""
        # A pattern of its own, so that this graph does not keep a transpose that it may never use.
        rows, columns = self.pattern.rows, self.pattern.columns
        transpose, order = Pattern(rows, columns, self.pattern.shape).transposition
        symmetric = rows.equal(transpose.rows) and columns.equal(transpose.columns)
        if self.weights is not None:
            symmetric = symmetric and self.weights.equal(self.weights[order])
        return self.marked(symmetric=symmetric)

    def marked(self, *, symmetric: bool) -> "Graph":
        """The same graph, for a caller that knows whether it is symmetric."""
        return Graph(self.pattern, self.weights, self.edge_features, symmetric=symmetric)

    def with_senders(self, nodes: Tensor) -> Tensor:
        """`nodes` and all nodes that send them messages, in ascending order."""
        reached = torch.zeros(self.num_nodes, dtype=torch.bool, device=self.device)
        for chunk in nodes.split(_CHUNK_NODES):
            reached[self.pattern.select_rows(chunk).columns] = True
        return true_positions(reached)

    def subgraph(self, nodes: Tensor, places: Tensor | None = None) -> "Graph":
        """The graph among `nodes`, which must ascend.

        `places`, an int32 -1 for each node, is scratch space that repeated calls can share, so that
        each takes time in proportion to the subgraph alone.
        """
        if places is None:
            places = self.pattern.rows.new_full((self.num_nodes,), -1)
        rows, entries = self.pattern.entries_of_rows(nodes)
        places[nodes] = torch.arange(len(nodes), dtype=torch.int32, device=self.device)
        columns = places.index_select(0, self.pattern.columns.index_select(0, entries))
        places[nodes] = -1
        inside = columns >= 0
        pattern = Pattern(rows, columns, (len(nodes), len(nodes))).select_entries(inside)
        weights = None if self.weights is None else self.weights[entries[inside]]
        features = self.edge_features
        if features is not None:
            ends = pattern.columns, pattern.rows
            features = EdgeFeatures.of(*ends, features.find(*(nodes[end] for end in ends)))
        return Graph(pattern, weights, features, symmetric=self.symmetric)

    def with_weights(self, weights: Tensor) -> "Graph":
        """The same edges with other weights, one for each entry of `pattern`."""
        return Graph(self.pattern, weights, self.edge_features)

    def select_entries(self, keep: Tensor) -> "Graph":
        """The graph of those entries of `pattern` that a boolean vector marks, and all loops."""
        keep = keep | ~self.is_edge
        weights = None if self.weights is None else self.weights[keep]
        return Graph(self.pattern.select_entries(keep), weights, self.edge_features)

    def with_edges(
        self, sources: Tensor, targets: Tensor, weights: Tensor | None = None, new_nodes: int = 0
    ) -> "Graph":
        """The graph with further edges, of weight 1 unless given, and further nodes at its end."""
        if weights is not None or self.weights is not None:
            weights = torch.ones(len(sources), device=self.device) if weights is None else weights
            weights = torch.cat([self.adjacency.values[self.is_edge], weights])
        return Graph.from_edges(
            torch.cat([self.neighbors.columns, sources]),
            torch.cat([self.neighbors.rows, targets]),
            self.num_nodes + new_nodes,
            weights,
            self.edge_features,
        )

    def rewired(self, sources: Tensor, targets: Tensor, weights: Tensor | None = None) -> "Graph":
        """The same nodes with these edges in place of their own."""
        return Graph.from_edges(sources, targets, self.num_nodes, weights, self.edge_features)

    def to(self, device: torch.device) -> "Graph":
        weights = None if self.weights is None else self.weights.to(device)
        features = self.edge_features and self.edge_features.to(device)
        return Graph(self.pattern.to(device), weights, features, symmetric=self.symmetric)
