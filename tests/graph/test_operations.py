"""Propagation, rings, edits and input gradients, against dense formulas."""

import networkx as nx
import pytest
import torch
from helpers import edge_set, graph_of, random_graph
from torch.nn.functional import normalize
from torch.testing import assert_close

from graph_reg.backbones import build_backbone
from graph_reg.graph import DenseFeatures, Pattern
from graph_reg.graph.mixed import append_rows, shifted
from graph_reg.graph.ordering import ranks_in_groups
from graph_reg.graph.propagation import mean_of_powers, page_rank, power, rings
from graph_reg.graph.scaling import Scaler
from graph_reg.graph.watched import WatchedFeatures


def sparse_rows(rows=20, columns=9):
    return torch.randn(rows, columns) * (torch.rand(rows, columns) < 0.3)


def test_propagation_equals_the_dense_polynomials():
    matrix, signal = random_graph(0, weighted=True, symmetric=True).gcn_matrix, torch.randn(20, 3)
    powers = [matrix.to_dense().matrix_power(hops) for hops in range(4)]
    assert_close(power(matrix, signal, 3), powers[3] @ signal)
    assert_close(mean_of_powers(matrix, signal, 3), sum(powers) / 4 @ signal)
    limit = 0.3 * torch.linalg.solve(powers[0] - 0.7 * powers[1], signal)
    assert_close(page_rank(matrix, signal, 60, 0.3), limit)


@pytest.mark.parametrize("seed", range(3))
def test_rings_are_the_shortest_distances(seed):
    graph, centres = random_graph(seed, 40), torch.tensor([7, 2, 39])
    towards = nx.DiGraph(edge_set(graph))
    towards.add_nodes_from(range(40))
    expected = {
        (centre, node, hops)
        for centre in centres.tolist()
        for node, hops in nx.shortest_path_length(towards, target=centre).items()
        if hops <= 3
    }
    assert expected == {
        (centre, node, hops)
        for hops, ring in enumerate(rings(graph, centres, 3))
        for centre, node in zip(ring.rows.tolist(), ring.columns.tolist(), strict=True)
    }
    assert max(int(ring.counts.max()) for ring in rings(graph, centres, 3, limit=2)) == 2


def test_ranks_in_groups():
    ranks = ranks_in_groups(torch.tensor([2, 0, 2, 2, 0]), torch.tensor([0.5, 3, 0.1, 9, 1]))
    assert ranks.tolist() == [1, 1, 0, 2, 0]


def test_edges_are_found_paired_and_added():
    graph = graph_of([(0, 1), (1, 0), (3, 2)], 4, [2.0, 3.0, 4.0])
    assert graph.pairs.T.tolist() == [[0, 1], [2, 3]]
    assert graph.links(torch.tensor([[2, 1, 0], [3, 1, 3]])).tolist() == [True, True, False]
    entries = graph.find(torch.tensor([3, 2]), torch.tensor([2, 3]))
    assert (graph.weights[entries[0]], entries[1]) == (4, -1)
    grown = graph.with_edges(torch.tensor([0]), torch.tensor([4]), new_nodes=1)
    assert grown.adjacency.to_dense()[:4, :4].equal(graph.adjacency.to_dense())
    assert grown.adjacency.to_dense()[4].tolist() == [1, 0, 0, 0, 1]


def test_unevaluated_features_equal_the_dense_ones():
    x, extra, step = sparse_rows(), torch.randn(2, 9), torch.randn(22, 9)
    nodes, factors, weight = torch.tensor([21, 3, 3]), torch.rand(3), torch.randn(9, 4)
    features = shifted(append_rows(Scaler().apply(x), extra), Scaler().apply(step), 0.5)
    features = features.select_rows(nodes).scale_rows(factors)
    expected = (torch.cat([x, extra]) + 0.5 * step)[nodes] * factors[:, None]
    assert_close(features.to_dense(), expected)
    assert_close(features @ weight, expected @ weight)


@pytest.mark.parametrize("x", [sparse_rows(), torch.randn(20, 9)])
def test_row_totals(x):
    groups = Pattern(torch.tensor([0, 0, 2]), torch.tensor([4, 7, 4]), (3, 20))
    expected = torch.stack([x[4] + x[7], torch.zeros(9), x[4]])
    assert_close(Scaler().apply(x).row_totals(groups), expected)


@pytest.mark.parametrize("name", ["GCN", "GraphSAGE", "GIN"])  # One product, two, and none.
@pytest.mark.parametrize("scale", [1, 1e-25])
def test_the_watched_gradient_is_autograd_s(name, scale):
    sizes = {"in_channels": 9, "out_channels": 3, "hidden_channels": 4, "num_layers": 2}
    model, graph = build_backbone(name, sizes | {"dropout": 0.0}, {}), random_graph(0)
    x, upstream = sparse_rows(), torch.randn(3, 3)
    watched, dense = WatchedFeatures(Scaler().apply(x)), x.clone().requires_grad_()
    loss = (model(DenseFeatures(dense), graph)[:3] * upstream).sum()
    expected = normalize(torch.autograd.grad(loss, dense)[0])
    assert 0 < expected.any(dim=1).sum() < 20
    found = watched.ascent(scale * (model(watched, graph)[:3] * upstream).sum())
    assert_close(found.to_dense(), expected, atol=1e-4, rtol=0)


def test_watched_noise_is_distributed_as_noise_on_the_features():
    weight = torch.randn(9, 3)
    noise = WatchedFeatures(Scaler().apply(torch.zeros(20_000, 9)), noise=3) @ weight
    assert_close(noise.T.cov(), weight.T @ weight, atol=0.4, rtol=0)
