"""Features from the edges, and edges from the features, for input that lacks one of them."""

import scipy.sparse
import torch
from torch import Tensor
from torch.nn.functional import normalize

from graph_reg.core.errors import GraphRegError
from graph_reg.graph import Graph

# Steps of diffusion, and the features taken after so many: a near view, and a view of communities.
_VIEWS = {4: 32, 20: 128}
MAX_NEIGHBOR_SEARCH_NODES = 200_000


def structural_features(graph: Graph, hashes: Tensor, known: Tensor) -> Tensor:
    """Random signs diffused over the graph (Chen et al. 2019), so near nodes get similar rows.

    A node's signs follow from its id. Nodes that are not `known` from training start from zero:
    they take their place from their neighbours, and leave the others' features as they were.
    """
    if not graph.symmetric:
        both_ways = torch.cat([graph.edge_index, graph.edge_index.flip(0)], dim=1)
        weights = None if graph.edge_weight is None else graph.edge_weight.repeat(2)
        graph = Graph.from_edges(both_ways[0], both_ways[1], graph.num_nodes, weights)
    views = []
    for steps, width in _VIEWS.items():
        generator = torch.Generator().manual_seed(steps)
        multipliers = torch.randint(-(2**63), 2**63 - 1, (width,), generator=generator) | 1
        state = (hashes[:, None] * multipliers).sign_().float().mul_(known[:, None])
        for _ in range(steps):
            state = graph.gcn_matrix @ state
        views.append(normalize(state))
    return torch.cat(views, dim=1)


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
