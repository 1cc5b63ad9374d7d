"""The ensemble's maths, against hand-worked values and plain formulas."""

import numpy as np
import pytest
import torch
from helpers import loaded, random_graph
from sklearn import ensemble
from torch.testing import assert_close

from graph_reg.backbones.residual import SideBySide
from graph_reg.ensemble import Task
from graph_reg.ensemble.blending import Blend
from graph_reg.ensemble.fitting import draw_folds, fit_blend
from graph_reg.ensemble.gcn import RegularizedGCN
from graph_reg.ensemble.networks import Step
from graph_reg.ensemble.residual import ResidualNetwork
from graph_reg.ensemble.trees import fit_forest, forest_shares
from graph_reg.graph import DenseFeatures, Labels
from graph_reg.graph.field import ReceptiveField
from graph_reg.graph.propagation import page_rank
from graph_reg.metrics.losses import nasa_loss
from graph_reg.metrics.scores import score_interval
from graph_reg.targets import Classes


def test_a_blend_is_the_weighted_mean_of_sharpened_probabilities():
    logits = torch.tensor([[[0.8, 0.2]], [[0.25, 0.75]]]).log()
    found = Blend([0.5, 0.5], [1.0, 2.0])(logits).exp()
    assert_close(found, torch.tensor([[0.45, 0.55]]), atol=2e-3, rtol=0)


def test_a_member_s_scale_does_not_change_its_weight():
    classes = torch.arange(20) % 2
    logits = 0.3 * (torch.randn(2, 20, 2) + torch.eye(2)[classes])
    timid = logits * torch.tensor([1, 0.1])[:, None, None]
    assert Blend.fit(timid, classes).weights == pytest.approx(
        Blend.fit(logits, classes).weights, abs=0.02
    )


def test_the_estimate_does_not_profit_from_choosing_among_many_members():
    classes, luck = torch.arange(60) % 2, []
    for _ in range(4):
        logits = torch.randn(30, 60, 2)
        folds = [torch.arange(60) % 3 == number for number in range(3)]
        blend, honest = fit_blend(
            logits, Labels(classes, classes), Classes([]), folds, classes >= 0
        )
        luck.append(
            [(each.argmax(1) == classes).float().mean() for each in (blend(logits), honest)]
        )
    in_sample, out_of_fold = np.mean(luck, axis=0)
    assert out_of_fold < 0.58 < in_sample


def test_folds_spread_each_class_evenly():
    classes = torch.tensor([0] * 10 + [1] * 5 + [2] * 2)[torch.randperm(17)]
    folds = draw_folds(Labels(torch.arange(17), classes), 5, 0)
    counts = torch.stack([classes[fold.held_out].bincount(minlength=3) for fold in folds], dim=1)
    assert all(torch.cat(fold).sort().values.equal(torch.arange(17)) for fold in folds)
    assert counts.tolist() == [[2] * 5, [1] * 5, [1, 1, 0, 0, 0]]


def test_a_stored_forest_predicts_as_scikit_learn_does(monkeypatch):
    models = []

    class Watched(ensemble.ExtraTreesClassifier):
        def fit(self, *data):
            models.append(self)
            return super().fit(*data)

    monkeypatch.setattr(ensemble, "ExtraTreesClassifier", Watched)
    rows = torch.randn(400, 6)
    found = forest_shares(fit_forest(rows[:300], 2 * (rows[:300, 0] > 0), 3), rows)
    assert np.allclose(found[:, [0, 2]], models[0].predict_proba(rows), atol=1e-3)
    assert not found[:, 1].any()


@pytest.mark.parametrize("width", [3, 16])
def test_layers_side_by_side_are_separate_layers(width):
    layer, rows = SideBySide(4, width, 3), torch.randn(5, 12)
    layer.bias.data.normal_()
    each = [part @ layer.weight[:, n] + layer.bias[n] for n, part in enumerate(rows.split(4, 1))]
    assert_close(layer(rows), torch.cat(each, dim=1))


def test_the_gcn_member_has_the_gradient_of_nasa_s_loss(monkeypatch):
    monkeypatch.setattr("graph_reg.ensemble.gcn.neighbor_replace", lambda graph, rate: graph)
    data, member = loaded(), RegularizedGCN()
    batch, network = data.train_dataloader().batch, member.network(Task.of(data), 1).eval()
    own = member.loss(
        network,
        batch,
        batch.train.classes[:, None] >= 0,
        Step(99, 100, 4, False, Classes(list("abc"))),
    )
    logits = network(batch.features, batch.graph)
    regularizer = nasa_loss(logits, batch.graph.edge_index, temperature=0.4)
    plain = batch.train.cross_entropy(logits) + 3 * 0.5 * regularizer  # In every third step.
    assert_close(*(torch.autograd.grad(loss, network.first.weight) for loss in (own, plain)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("member", [RegularizedGCN(), ResidualNetwork()])
def test_a_receptive_field_gives_its_centres_the_logits_of_the_whole_graph(member, seed):
    graph = random_graph(seed, 400, weighted=seed % 2, symmetric=seed == 2)
    task = Task(DenseFeatures(torch.randn(400, 40)), graph, 3, 40)
    network, centres = member.network(task, 2).eval(), torch.tensor([7, 399, 3])
    for parameter in network.parameters():
        parameter.data.normal_(std=0.3)
    field = ReceptiveField.of(graph, centres, 2)
    assert field.num_nodes < 200
    found = network(task.features.select_rows(field.nodes), field)
    assert_close(found, network(task.features, graph)[centres], atol=1e-4, rtol=1e-4)


def test_a_wide_signal_spreads_as_its_columns_do():
    matrix, signal = random_graph(0).gcn_matrix, torch.rand(20, 300)
    spread = signal
    for _ in range(3):
        spread = 0.8 * matrix.to_dense() @ spread + 0.2 * signal
    assert_close(page_rank(matrix, signal, 3, 0.2), spread)


def test_the_interval_is_wilson_s_with_allowances():
    # 125 labels count as 100, for which Wilson gives 71.1% to 86.7%.
    low, high = score_interval("acc", 0.8, torch.arange(125) % 3, others=10**9)
    assert (low, high) == pytest.approx((0.711, 0.867 + 0.05 * 0.133), abs=1.5e-3)
    rare, even = (
        score_interval("roc_auc", 0.8, (torch.arange(200) < n).long(), 500) for n in (5, 100)
    )
    assert rare[0] < even[0] < 0.8 < even[1] < rare[1]
