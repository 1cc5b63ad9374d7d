import pytest
import torch
from helpers import edge_set, graph_of, random_graph
from torch.testing import assert_close

from graph_reg.graph import Pattern, SparseMatrix
from graph_reg.graph.ordering import sorted_pairs
from graph_reg.graph.watched import WatchedGraph


def random_matrix(seed):
    generator = torch.Generator().manual_seed(seed)
    dense = torch.randn(9, 6, generator=generator) * (torch.rand(9, 6, generator=generator) < 0.3)
    rows, columns = dense.nonzero().T
    return dense, SparseMatrix(Pattern(rows.int(), columns.int(), (9, 6)), dense[rows, columns])


@pytest.mark.parametrize("seed", range(5))
def test_product_and_both_gradients_equal_the_dense_ones(seed):
    dense, matrix = random_matrix(seed)
    operand = torch.randn(6, 4, requires_grad=True)
    upstream = torch.randn(9, 4) * (torch.rand(9, 1) < 0.6)
    inputs = (matrix.values.requires_grad_(), dense.requires_grad_(), operand)
    ours, naive = matrix @ operand, dense @ operand
    of_values, of_operand = torch.autograd.grad(ours, inputs[::2], upstream)
    of_dense, expected = torch.autograd.grad(naive, inputs[1:], upstream)
    assert_close(ours, naive)
    assert_close(of_operand, expected)
    assert_close(of_values, of_dense[dense != 0])


@pytest.mark.parametrize("seed", range(3))
def test_transpose_and_row_selection(seed):
    dense, matrix = random_matrix(seed)
    assert matrix.T.to_dense().equal(dense.T)
    rows = torch.tensor([4, 0, 4, 8])
    selected = matrix.pattern.select_rows(rows)
    assert (
        SparseMatrix(selected, torch.ones(len(selected))).to_dense().equal((dense[rows] != 0) * 1.0)
    )


def test_repeated_edges_merge_and_every_node_has_one_loop():
    edges = [(0, 1), (0, 1), (2, 2), (1, 2)]
    assert graph_of(edges, 3).adjacency.to_dense().tolist() == [[1, 0, 0], [1, 1, 0], [0, 1, 1]]
    weighted = graph_of(edges, 3, [2.0, 3.0, 7.0, 0.5])
    assert weighted.adjacency.to_dense().tolist() == [[1, 0, 0], [5, 1, 0], [0, 0.5, 1]]
    assert edge_set(weighted) == {(0, 1), (1, 2)}
    assert weighted.edge_weight.tolist() == [5, 0.5]


def test_normalised_forms_of_a_path():
    graph = graph_of([(0, 1), (1, 2)], 3, both_ways=True)
    r = 6**-0.5
    assert_close(
        graph.gcn_matrix.to_dense(), torch.tensor([[1 / 2, r, 0], [r, 1 / 3, r], [0, r, 1 / 2]])
    )
    assert_close(graph.mean_matrix.to_dense()[1], torch.full((3,), 1 / 3))


def test_symmetry_needs_equal_weights_too():
    assert graph_of([(0, 1), (1, 0)], 2, [2.0, 2.0]).symmetric
    assert not graph_of([(0, 1), (1, 0)], 2, [2.0, 3.0]).symmetric
    assert not graph_of([(0, 1)], 2).symmetric


def test_forms_cached_in_inference_mode_can_be_trained_on():
    graph = random_graph(0)
    with torch.inference_mode():
        assert not graph.gcn_matrix.values.is_inference()
        assert not graph.edge_index.is_inference()


@pytest.mark.parametrize("bound", [5, 2**16, 2**16 + 1])
def test_pairs_sort_alike_in_narrow_and_in_wide_keys(bound):
    pairs = torch.tensor([0, 1, bound // 2, bound - 1])[torch.randint(4, (2, 50))]
    listed = list(map(tuple, pairs.T.tolist()))
    for distinct, expected in (False, listed), (True, set(listed)):
        found = torch.stack(sorted_pairs(*pairs, bound, distinct=distinct))
        assert list(map(tuple, found.T.tolist())) == sorted(expected)


def test_a_large_matrix_is_transposed_too():
    dense = torch.randn(300, 300)
    rows, columns = dense.nonzero().T.int()
    matrix = SparseMatrix(Pattern(rows, columns, (300, 300)), dense[rows, columns])
    assert matrix.T.to_dense().equal(dense.T)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_watched_graph_has_the_gradients_of_the_dense_formula(weighted):
    graph, signal = random_graph(0, weighted=weighted), torch.randn(20, 3)
    watched, dense = WatchedGraph(graph), graph.adjacency.to_dense().requires_grad_()
    scale = dense.sum(dim=1).rsqrt()
    for matrix in watched.gcn_matrix, scale[:, None] * dense * scale:
        (matrix @ (matrix @ signal).relu())[:2].square().sum().backward()
    assert_close(watched.weights.grad, dense.grad[graph.pattern.rows, graph.pattern.columns])
