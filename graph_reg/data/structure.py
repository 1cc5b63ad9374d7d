"""Features from the edges, and edges from the features, for input that lacks one of them."""

import scipy.sparse
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from graph_reg.core.errors import GraphRegError
from graph_reg.graph import Graph
from graph_reg.graph.propagation import power

MAX_NEIGHBOR_SEARCH_NODES = 200_000
_SPARE_VECTORS = 16
_ROUNDS, _STEPS_A_ROUND = 5, 4
# A share of the mean degree that is added to each, so that tiny components do not take all vectors.
_DEGREE_OFFSET = 0.1
_HOPS_FOR_NEW_NODES = 4


def positions(graph: Graph, hashes: Tensor, width: int) -> Tensor:
    """The normalised adjacency's top singular vectors, in rows of length 1. Near nodes are alike.

    They are found by subspace iteration, from signs that follow from the ids' `hashes`.
    """
    edges = graph.undirected.edge_matrix
    degrees = edges.row_sums()[:, None]
    scale = (degrees + _DEGREE_OFFSET * degrees.mean()).clamp_min(1e-6).rsqrt()
    start = basis = _signs(hashes, width + _SPARE_VECTORS, seed=0)
    for _ in range(_ROUNDS):
        for _ in range(_STEPS_A_ROUND):
            basis = scale * (edges @ (scale * basis))
        basis = torch.linalg.qr(basis).Q
    values, rotation = torch.linalg.eigh((scale * basis).T @ (edges @ (scale * basis)))
    vectors = basis @ rotation[:, values.abs().argsort(descending=True)[:width]]
    vectors *= (start[:, 0] @ vectors).sign() * (degrees > 0)  # Their own signs are arbitrary.
    return pad(normalize(vectors), (0, width - vectors.shape[1]))


def placed(graph: Graph, known_positions: Tensor, rows: Tensor) -> Tensor:
    """Each node's row of `known_positions`. A new node, whose row is -1, joins its neighbours."""
    is_known = (rows >= 0)[:, None]
    found = known_positions[rows].float() * is_known
    for _ in range(0 if is_known.all() else _HOPS_FOR_NEW_NODES):
        found = found.where(is_known, normalize(graph.undirected.neighbor_mean_matrix @ found))
    return found


def diffused_signs(graph: Graph, hashes: Tensor, known: Tensor) -> Tensor:
    """What models of checkpoint format 1 have in place of `positions` (Chen et al. 2019)."""
    return torch.cat(
        [
            normalize(power(graph.undirected.gcn_matrix, _signs(hashes, width, n) * known, n))
            for n, width in ((4, 32), (20, 128))
        ],
        dim=1,
    )


def _signs(hashes: Tensor, width: int, seed: int) -> Tensor:
    generator = torch.Generator().manual_seed(seed)
    multipliers = torch.randint(-(2**63), 2**63 - 1, (width,), generator=generator) | 1
    return (hashes[:, None] * multipliers).sign_().float()


def neighbor_graph(x: Tensor, count: int) -> Graph:
    """Joins each node, both ways, to the `count` whose features are nearest."""
    # Imported here because it is slow, and only input without edges needs it.
    from sklearn.neighbors import NearestNeighbors

    size = len(x)
    if size > MAX_NEIGHBOR_SEARCH_NODES:
        raise GraphRegError(
            f"Finding nearest neighbours is limited to {MAX_NEIGHBOR_SEARCH_NODES:,} nodes, and "
            f"there are {size:,}; give --data.edges."
        )
    points = (
        scipy.sparse.csr_array((x.values(), tuple(x.indices())), x.shape)
        if x.is_sparse
        else x.numpy()
    )
    # By angle for sparse rows, or a node without features would be near to all.
    search = NearestNeighbors(
        n_neighbors=min(count, size - 1), metric="cosine" if x.is_sparse else "euclidean"
    )
    nearest = torch.from_numpy(search.fit(points).kneighbors(return_distance=False))
    nodes, others = torch.arange(size).repeat_interleave(nearest.shape[1]), nearest.flatten()
    both_ways = Graph.from_edges(torch.cat([nodes, others]), torch.cat([others, nodes]), size)
    return both_ways.with_symmetry_checked()
