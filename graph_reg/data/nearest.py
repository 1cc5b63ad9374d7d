"""Edges from the features, for input that has none: each row joins its nearest."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor

from graph_reg.core.errors import GraphRegError
from graph_reg.graph import Graph

MAX_ROWS = 1_000_000
MAX_EXACT_ROWS = 5_000
# The index holds the heaviest columns as they are, and a random projection of the others.
_WIDTH, _KEPT_COLUMNS = 384, 96
_NARROW = 64
_SPARE_CANDIDATES = 30
# How widely the index searches at so many rows. Fewer rows can afford a wider search.
_EXPANSION, _AT_ROWS = 40, 200_000
_CENTRES = 256
_CHUNK_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Nearest:
    """What a search found, with a row for each point, and a hash of those points."""

    rows: Tensor
    digest: str

    @classmethod
    def of(
        cls, points: Any, count: int, earlier: "Nearest | None" = None, is_exact: bool = False
    ) -> "Nearest":
        """Sparse points are compared by angle, or a row without features would be near to all."""
        size, by_angle = points.shape[0], scipy.sparse.issparse(points)
        if size > MAX_ROWS:
            raise GraphRegError(
                f"Finding nearest neighbours is limited to {MAX_ROWS:,} nodes, and there are "
                f"{size:,}; give --data.edges."
            )
        arrays = (points.data, points.indices, points.indptr) if by_angle else points
        digest = joblib.hash((arrays, count), "sha1")
        if earlier and earlier.digest == digest:
            return earlier
        if is_exact or size <= MAX_EXACT_ROWS:
            return cls(nearest_rows(points, None, count, by_angle).int(), digest)
        return cls(_nearest_by_index(points, min(count, size - 1)), digest)


def neighbor_graph(nearest: Tensor) -> Graph:
    """Joins each node, both ways, to the nodes in its row."""
    size, others = len(nearest), nearest.flatten()
    nodes = torch.arange(size).repeat_interleave(nearest.shape[1])
    both_ways = Graph.from_edges(torch.cat([nodes, others]), torch.cat([others, nodes]), size)
    return both_ways.marked(symmetric=True)


def nearest_rows(points: Any, queries: Any, count: int, by_angle: bool) -> Tensor:
    """For each of the `queries`, or with None for each of the `points`, the nearest others."""
    from sklearn.neighbors import NearestNeighbors  # Slow to import.

    count = min(count, points.shape[0] - (queries is None))
    if count == 0:
        return torch.empty(1, 0, dtype=torch.long)
    search = NearestNeighbors(
        n_neighbors=count,
        metric="cosine" if by_angle else "euclidean",
        algorithm="auto" if queries is None else "brute",
    )
    return torch.from_numpy(search.fit(points).kneighbors(queries, return_distance=False))


def _nearest_by_index(points: Any, count: int) -> Tensor:
    """An HNSW index (Malkov and Yashunin 2020) proposes candidates, and true distances choose."""
    from sklearn.preprocessing import normalize
    from usearch.index import Index

    by_angle, projection = scipy.sparse.issparse(points), _projection(points)
    points, width = normalize(points) if by_angle else points, projection.shape[1]
    expansion = int(_EXPANSION * max(1, _AT_ROWS / points.shape[0]) ** 0.5)
    index = Index(
        ndim=width,
        metric="cos" if by_angle else "l2sq",
        dtype="f32" if width <= _NARROW else "i8" if by_angle else "f16",
        expansion_add=expansion,
        expansion_search=expansion,
    )
    # Crowds of equal rows would trap a search, and no row needs more of them than this.
    marks = pd.Series(points @ np.random.default_rng(0).random(points.shape[1]))
    is_needed, order = (marks.groupby(marks).cumcount() <= count).to_numpy(), _like_together(points)
    # A tenth of the rows go first, to span the whole space.
    needed = order[is_needed[order]]
    for rows in _chunks(np.concatenate([needed[::10], np.delete(needed, np.s_[::10])])):
        index.add(rows, points[rows] @ projection, threads=1)  # More would not repeat.

    nearest = np.empty((len(order), count), np.int32)
    wanted = min(count + _SPARE_CANDIDATES, len(index))
    for rows in _chunks(order):
        own = points[rows]
        found: Any = index.search(own @ projection, wanted, threads=torch.get_num_threads())
        is_found = np.arange(wanted) < found.counts[:, None]
        candidates = np.where(is_found, found.keys.astype(int), rows[:, None])
        distances = np.stack([_distances(own, points[each]) for each in candidates.T], axis=1)
        distances[candidates == rows[:, None]] = np.inf
        best = distances.argsort(axis=1, kind="stable")[:, :count]
        nearest[rows] = np.take_along_axis(candidates, best, axis=1)
    return torch.from_numpy(nearest)


def _like_together(points: Any) -> np.ndarray:
    """An order in which each row finds much of what it needs in the CPU's cache."""
    draw = np.random.default_rng(0)
    centres = points[draw.choice(points.shape[0], _CENTRES)]
    centres = centres.toarray() if scipy.sparse.issparse(centres) else centres
    offsets, chunks = (centres**2).sum(axis=1) / 2, _chunks(np.arange(points.shape[0]))
    closest = [(points[rows] @ centres.T - offsets).argmax(axis=1) for rows in chunks]
    return np.concatenate(closest).argsort(kind="stable")


def _chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return iter(np.array_split(rows, len(rows) // _CHUNK_ROWS + 1))


def _projection(points: Any) -> np.ndarray:
    width = points.shape[1]
    if width <= max(_WIDTH, 4 * points.size / points.shape[0]):  # Full rows take as long anyway.
        return np.eye(width, dtype=np.float32)
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (width, _WIDTH))
    heaviest = np.argsort(-(points**2).sum(axis=0), kind="stable")[:_KEPT_COLUMNS]
    projection = signs / (_WIDTH - _KEPT_COLUMNS) ** 0.5
    projection[heaviest], projection[:, :_KEPT_COLUMNS] = 0, 0
    projection[heaviest, np.arange(_KEPT_COLUMNS)] = 1
    return projection


def _distances(some: Any, others: Any) -> np.ndarray:
    """Between the rows of two arrays, pair by pair, as far as their order goes."""
    if scipy.sparse.issparse(some):
        return -(some * others).sum(axis=1)
    return ((some - others) ** 2).sum(axis=1)
