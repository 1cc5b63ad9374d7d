"""How close nodes are to known labels. A model does better on close nodes than on the others."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg.data import NodeData
from graph_reg.ensemble import Fold
from graph_reg.tables.provenance import numbered_apart

# Louvain's. At 1, a small graph has too few communities to fill the folds.
_RESOLUTION = 3
_MOST_EDGES = 1_000_000
# A row that more nodes share is a common one, and no copy.
_MOST_COPIES = 10


class Closeness(ABC):
    """One way of being close. Nodes are given by their numbers."""

    unit: str
    """What is then held out as a whole."""

    @abstractmethod
    def to(self, known: np.ndarray) -> np.ndarray:
        """For each node of the graph, from 0 to 1. Its own label does not count."""

    @abstractmethod
    def groupings(self, nodes: np.ndarray) -> Iterator[np.ndarray]:
        """Ways to number these nodes so that close ones share a number, the finest first."""

    @abstractmethod
    def sentence(self, labelled: float, others: float) -> str:
        """What it means that the labelled nodes are closer to labels than the others."""

    def in_folds(self, folds: Sequence[Fold]) -> float:
        """The mean for the held-out nodes, each to the labels that its fold trains on."""
        each = [self.to(fold.train.numpy())[fold.held_out.numpy()] for fold in folds]
        return float(np.concatenate(each).mean())


class InGraph(Closeness):
    """The share of labels among the nodes within two edges that can have one."""

    unit = "communities"

    def __init__(self, data: NodeData) -> None:
        self.graph = data.graph.undirected
        self.steps = self.graph.neighbor_mean_matrix.to_scipy()
        self.returns = (self.steps * self.steps.T).sum(axis=1)
        self.reachable = self._reached(data.needs_prediction.astype(np.float32))

    def _reached(self, marks: np.ndarray) -> np.ndarray:
        near = self.steps @ marks
        return near + self.steps @ near - self.returns * marks

    def _marks(self, nodes: np.ndarray) -> np.ndarray:
        return np.bincount(nodes, minlength=self.graph.num_nodes).astype(np.float32)

    def to(self, known: np.ndarray) -> np.ndarray:
        return self._reached(self._marks(known)) / self.reachable.clip(min=1e-3)

    def groupings(self, nodes: np.ndarray) -> Iterator[np.ndarray]:
        """The levels of Louvain's method (Blondel et al. 2008)."""
        import networkx as nx

        marks = self._marks(nodes)
        # Labelled nodes may be linked only through others, as tracks are through their album.
        links = np.flatnonzero((self.steps @ marks > 0.9) & (marks == 0))
        kept = np.concatenate([nodes, links])
        edges = scipy.sparse.triu(self.graph.gcn_matrix.to_scipy()[kept][:, kept], 1)
        some = np.random.default_rng(0).permutation(edges.nnz)[:_MOST_EDGES]
        among = nx.empty_graph(len(kept))
        columns = (each[some].tolist() for each in (edges.row, edges.col, edges.data))
        among.add_weighted_edges_from(zip(*columns, strict=True))
        levels = nx.community.louvain_partitions(among, "weight", _RESOLUTION, 1e-3, seed=0)
        for communities in levels:
            numbers = np.empty(len(kept), int)
            for number, members in enumerate(communities):
                numbers[list(members)] = number
            yield numbers[: len(nodes)]

    def sentence(self, labelled: float, others: float) -> str:
        return (
            f"They lie together in the graph: {labelled:.0%} of the nodes near them have labels, "
            f"against {others:.0%} near the others."
        )


class InGroup(Closeness):
    """Whether another node with the same value in a column has a label."""

    def __init__(self, column: str, codes: np.ndarray) -> None:
        self.column, self.unit = column, f"groups of {column}"
        self.codes = codes

    def to(self, known: np.ndarray) -> np.ndarray:
        labels = np.bincount(self.codes[known], minlength=self.codes.max() + 1)[self.codes]
        labels[known] -= 1
        return labels > 0

    def groupings(self, nodes: np.ndarray) -> Iterator[np.ndarray]:
        yield self.codes[nodes]

    def sentence(self, labelled: float, others: float) -> str:
        return (
            f"They come in whole groups: {labelled:.0%} share their {self.column} with another "
            f"labelled node, against {others:.0%} of the others."
        )


class AsCopy(InGroup):
    """Whether a node with the same features has a label."""

    def __init__(self, data: NodeData) -> None:
        weights = np.random.default_rng(0).normal(size=(data.num_features, 2))
        weights[data.num_own_features :] = 0
        sums = data.features @ data.graph.degrees.new_tensor(weights)
        # Rounded, since equal rows need not be summed in the same order.
        codes = pd.factorize(sums.numpy().astype(float).view(complex)[:, 0].round(5))[0]
        is_common = np.bincount(codes)[codes] > _MOST_COPIES
        super().__init__("row", numbered_apart(np.where(is_common, -1, codes)))
        self.unit = "sets of copies"

    def sentence(self, labelled: float, others: float) -> str:
        return f"{labelled:.0%} of them have a labelled copy, against {others:.0%} of the others."
