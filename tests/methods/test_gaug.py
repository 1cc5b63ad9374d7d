import itertools

import pytest
import torch
from helpers import built, edge_set, fit, graph_of, planted, random_graph
from torch.nn.functional import softplus
from torch.testing import assert_close

from graph_reg import GAugM, GAugO, GraphRegError
from graph_reg.augment import edge_scores
from graph_reg.methods import gaug_m
from graph_reg.methods.gaug import edge_loss
from graph_reg.methods.gaug_o import drawn_weights


def test_the_sampled_edge_loss_has_the_dense_one_as_its_mean():
    graph, z = random_graph(0, symmetric=True), torch.randn(20, 3)
    linked, scores = graph.adjacency.to_dense() > 0, z @ z.T
    dense = (softplus(-scores[linked]).mean() + softplus(scores[~linked]).mean()) / 2
    sampled = torch.stack([edge_loss(z, graph) for _ in range(300)])
    assert_close(sampled.mean(), dense, rtol=0.02, atol=0)


@pytest.mark.parametrize("block_cells", [50, 10_000])
@pytest.mark.parametrize("symmetric", [False, True])
def test_gaug_m_edits_as_a_search_of_all_pairs_would(symmetric, block_cells, monkeypatch):
    monkeypatch.setattr(edge_scores, "_BLOCK_CELLS", block_cells)
    graph, z = random_graph(0, symmetric=symmetric), torch.randn(20, 3)
    links = {tuple(sorted(edge)) for edge in edge_set(graph)}
    ranked = sorted(itertools.combinations(range(20), 2), key=lambda p: float(z[p[0]] @ z[p[1]]))
    removed = [pair for pair in ranked if pair in links][: int(0.2 * len(links))]
    added = [pair for pair in ranked if pair not in links][-int(0.5 * len(links)) :]
    expected = {edge for edge in edge_set(graph) if tuple(sorted(edge)) not in removed}
    expected |= {*added, *(pair[::-1] for pair in added)}
    assert edge_set(gaug_m.edit_graph(graph, z, 0.2, 0.5)) == expected


def test_gaug_m_predicts_on_a_graph_that_gained_edges_within_classes():
    trainer = fit(GAugM, epochs=1, added=0.5)
    data = trainer.datamodule
    seen = trainer.model.eval().network().inputs(data.features, data.graph)[1]
    new = edge_set(seen) - edge_set(data.graph)
    assert len(new) == 2 * (data.graph.pairs.shape[1] // 2)
    assert sum(a % 3 == b % 3 for a, b in new) > 0.9 * len(new)


def test_gaug_m_refuses_too_many_nodes(monkeypatch):
    monkeypatch.setattr(gaug_m, "MAX_NODES", 80)
    with pytest.raises(GraphRegError, match="at most 80 nodes"):
        fit(GAugM, planted(90))


def test_gaug_o_draws_each_pair_with_its_probability():
    graph = graph_of([(0, 1), (2, 3)], 5, both_ways=True)
    z = torch.tensor([[2, 0, 1], [1, 0, 0], [0, 0, 1], [0.5, 0, 0.5], [0.5, 0, 0]])
    model = built(GAugO, alpha=0.8, max_added=100)
    draws = torch.stack([model.draw_graph(graph, z).adjacency.to_dense() for _ in range(1500)])
    edges = graph.adjacency.to_dense()
    chances = (0.8 * z @ z.T / 5 + 0.2 * edges).fill_diagonal_(1)
    expected = torch.where(edges > 0, chances, 1 - (-chances).exp())
    assert draws.unique().tolist() == [0, 1]
    assert draws.equal(draws.mT)
    assert_close(draws.mean(0), expected, atol=0.04, rtol=0)


def test_gaug_o_s_draws_are_capped_and_pass_gradients_to_the_edge_model():
    graph, z = random_graph(0, 60, symmetric=True), torch.ones(60, 2, requires_grad=True)
    drawn = built(GAugO, alpha=0.9, max_added=0.5).draw_graph(graph, z)
    assert 0 < len(edge_set(drawn) - edge_set(graph)) <= 0.5 * len(graph.neighbors)
    assert torch.autograd.grad(drawn.weights.sum(), z)[0].any()


def test_the_straight_through_gradient_is_the_relaxed_draw_s_given_that_it_drew():
    chances = torch.full((200_000,), 0.3, requires_grad=True)
    (found,) = torch.autograd.grad(drawn_weights(chances, 0.7).mean(), chances)
    relaxed = ((chances.logit() + torch.rand(200_000).logit()) / 0.7).sigmoid()
    (expected,) = torch.autograd.grad(relaxed[relaxed > 0.5].mean(), chances)
    assert_close(found.sum(), expected.sum(), rtol=0.02, atol=0)
