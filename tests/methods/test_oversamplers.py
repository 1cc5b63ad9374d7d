"""The particular maths of GraphSMOTE and GraphENS."""

import math

import pytest
import torch
from helpers import built, edge_set, fit, graph_of, loaded, planted, random_graph, whole_batch
from torch.testing import assert_close

from graph_reg import GraphENS, GraphSMOTE, Supervised
from graph_reg.augment.oversample import oversample
from graph_reg.graph import Labels
from graph_reg.methods import graph_ens
from graph_reg.methods.graph_ens import draw_neighbors, draw_partners, mix_rows
from graph_reg.methods.graph_smote import nearest_in_class, reconstruction_loss

TRAIN = Labels(torch.arange(7), torch.tensor([0, 0, 0, 0, 2, 2, 3]))


@pytest.mark.parametrize(("factor", "copies"), [(1, [0] * 4 + [1, 1, 3]), (2, [1] * 4 + [3, 3, 7])])
def test_every_class_is_filled_and_its_nodes_take_turns(factor, copies):
    drawn = oversample(TRAIN, factor)
    assert torch.bincount(drawn.nodes).tolist() == copies
    assert drawn.classes.equal(TRAIN.classes[drawn.nodes])


def test_smote_s_partner_is_the_nearest_of_the_class():
    hidden = torch.tensor([[0.0], [1], [3], [7], [0.1], [9], [5]])
    assert nearest_in_class(hidden, TRAIN, TRAIN).tolist() == [1, 0, 1, 2, 5, 4, 6]


def test_smote_s_sampled_loss_has_the_dense_one_as_its_mean():
    graph, z = random_graph(0, symmetric=True), torch.randn(20, 3)
    entries, scores = graph.adjacency.to_dense(), (z @ z.T).sigmoid()
    missed, invented = (1 - scores)[entries.clone().fill_diagonal_(0) > 0], scores[entries == 0]
    dense = missed.square().sum() + len(missed) * invented.square().mean()
    sampled = torch.stack([reconstruction_loss(z, graph) for _ in range(300)])
    assert_close(sampled.mean(), dense, rtol=0.02, atol=0)


@pytest.mark.parametrize("variant", ["T", "O"])
def test_smote_links_a_new_node_to_its_parents_neighbours(variant):
    graph = graph_of([(0, 2), (1, 2), (1, 3), (3, 4)], 5, both_ways=True)
    embeddings = torch.tensor([[9.0], [9], [math.log(3)], [-math.log(4)], [9], [1]])
    grown = built(GraphSMOTE, variant=variant).wire(graph, torch.tensor([[0, 1]]), embeddings)
    dense = grown.adjacency.to_dense()
    expected = [0, 0, 1, 0, 0, 1] if variant == "T" else [0, 0, 0.75, 0.2, 0, 1]
    assert dense[5].tolist() == dense[:, 5].tolist() == pytest.approx(expected)
    assert dense[:5, :5].equal(graph.adjacency.to_dense())


@pytest.mark.parametrize("variant", ["T", "O"])
def test_only_in_smote_o_do_the_labels_train_the_edge_predictor(variant):
    model = built(GraphSMOTE, variant=variant)
    model.losses(whole_batch())["cross_entropy"].backward()
    assert (model.edge_predictor.weight.grad is not None) == (variant == "O")


def test_ens_draws_partners_by_the_logarithm_of_their_class_size():
    shares = torch.bincount(TRAIN.classes[draw_partners(TRAIN, 6000)], minlength=4) / 6000
    assert shares.tolist() == pytest.approx([2 / 3, 0, 1 / 3, 0], abs=0.02)


def test_ens_protects_the_coordinates_that_are_salient_in_the_partner():
    own, saliency = torch.ones(4000, 4), torch.tensor([3.0, 1, 0, 0]).repeat(4000, 1)
    mixed = mix_rows(own, 0 * own, saliency, torch.tensor([1, 2]).repeat(2000))
    assert (mixed[::2] == 1).float().mean(0).tolist() == pytest.approx([0.75, 0.25, 0, 0], abs=0.03)
    assert (mixed[1::2] == 1).float().mean(0).tolist() == [1, 1, 0, 0]
    assert mixed[:, 2].equal(mixed[:, 3])
    assert mixed[:, 2].var() == pytest.approx(1 / 20, rel=0.1)  # That of Beta(2, 2).


def test_ens_draws_neighbours_from_the_blend_of_both_parents():
    graph = graph_of([(2, 0), (2, 1), (3, 1), (0, 2), (0, 3)], 4)
    parents = torch.tensor([[0, 1]]).repeat(4000, 1)
    sources, targets = draw_neighbors(graph, parents, torch.full((4000,), 0.6))
    assert targets.tolist() == list(range(4, 4004))  # One each: the first parent has no more.
    assert_close(torch.bincount(sources) / 4000, torch.tensor([0, 0, 0.8, 0.2]), atol=0.02, rtol=0)
    assert len(edge_set(graph.with_edges(sources, targets, new_nodes=4000))) == 4005


def test_ens_lets_a_sample_stand_for_more_new_nodes_than_it_has_room_for(monkeypatch):
    monkeypatch.setattr(graph_ens, "MAX_NEW_CELLS", 4 * 24)
    model, batch, passes = built(GraphENS), whole_batch(), []
    model.backbone.register_forward_hook(lambda module, inputs, logits: passes.append(logits))
    weighed, cross_entropy = [], Labels.cross_entropy
    monkeypatch.setattr(
        Labels,
        "cross_entropy",
        lambda self, x: weighed.append(self.nodes) or cross_entropy(self, x),
    )
    model.losses(batch)
    assert len(passes[-1]) == 94
    assert weighed[-1].bincount()[90:].tolist() == [3] * 4


@pytest.mark.parametrize("method", [GraphSMOTE, GraphENS])
def test_oversampling_rescues_a_rare_class(method):
    def score(each):
        nodes = torch.arange(600)
        masks = {"train_mask": nodes < 120, "val_mask": nodes >= 120, "test_mask": nodes < 0}
        data = loaded(planted(600, **masks), split="imbalanced", imbalance_ratio=20)
        return fit(each, data, epochs=40).callback_metrics["val/balanced_acc"]

    assert score(method) > score(Supervised) + 0.1
