"""The particular maths of DropEdge, GRAND, GraphMix, GraphVAT, NodeMixup and GMNN."""

import math

import pytest
import torch
from helpers import BARE, built, fit, whole_batch
from lightning import Callback
from torch.nn.functional import cross_entropy, normalize
from torch.testing import assert_close

from graph_reg import GMNN, GRAND, DropEdge, GraphMix, GraphVAT, NodeMixup
from graph_reg.callbacks.keeper import run_of
from graph_reg.graph import DenseFeatures
from graph_reg.methods import graph_vat
from graph_reg.methods.grand import consistency_loss
from graph_reg.methods.graph_mix import mixed_loss, unlabelled_share


def test_drop_edge_trains_on_fewer_edges_and_validates_on_all():
    seen = {True: [], False: []}

    class Watched(DropEdge):
        def forward(self, features, graph):
            seen[self.training].append(len(graph.neighbors))
            return super().forward(features, graph)

    edges = len(fit(Watched, epochs=20, drop_rate=0.25).datamodule.graph.neighbors)
    assert set(seen[False]) == {edges}
    assert sum(seen[True]) / 20 == pytest.approx(0.75 * edges, rel=0.02)


@pytest.mark.parametrize("form", ["mlp", "gcn"])
def test_grand_classifies_the_mean_of_the_powers(form):
    model, batch = built(GRAND, form=form, steps=2, drop_rate=0.25).eval(), whole_batch()
    a, x = batch.graph.gcn_matrix.to_dense(), batch.features.to_dense()
    spread = 0.75 * (x + a @ x + a @ a @ x) / 3
    a = a if form == "gcn" else torch.eye(90)
    first, second = (layer.weight for layer in model.backbone.layers)
    assert_close(model(batch.features, batch.graph), a @ (a @ spread @ first).relu() @ second)


def test_grand_drops_whole_rows_without_rescaling():
    batch = whole_batch(num_nodes=1000, sparse=False)
    rows = built(GRAND, steps=0).network().inputs(batch.features, batch.graph)[0].to_dense()
    kept = rows.any(dim=1)
    assert 450 < kept.sum() < 550
    assert_close(rows[kept], batch.features.to_dense()[kept])


def test_grand_s_consistency_by_hand():
    views = torch.tensor([[[1.0, 0.0], [0.5, 0.5]], [[0.0, 1.0], [0.5, 0.5]]])
    targets = torch.tensor([[0.75, 0.25], [0.5, 0.5]])
    assert consistency_loss(views, targets) == (2 * 0.25**2 + 2 * 0.75**2) / 4


def test_graph_mix_mixes_the_hidden_layer():
    hidden, weight, targets = torch.rand(3, 5), torch.randn(5, 2), torch.rand(3, 2).softmax(1)
    partners = torch.tensor([2, 0, 1])
    expected = torch.nn.functional.binary_cross_entropy(
        ((0.3 * hidden + 0.7 * hidden[partners]) @ weight).softmax(1),
        0.3 * targets + 0.7 * targets[partners],
    )
    assert_close(mixed_loss(hidden @ weight, targets, partners, 0.3), expected)


def test_graph_mix_s_schedule_and_coin():
    shares = [unlabelled_share(ramp) for ramp in (0.1, 0.5, 0.75, 1)]
    assert shares == pytest.approx([math.exp(-5), math.exp(-5), math.exp(-1.25), 1])
    history = run_of(fit(GraphMix, epochs=60, warmup_epochs=0, passes=1)).history
    plain, mixed = history.curve("loss/cross_entropy"), history.curve("loss/labelled_mixup")
    assert sorted([*plain, *mixed]) == list(range(60))
    assert 20 <= len(plain) <= 40


def test_graph_vat_s_graph_term_equals_the_dense_formula(monkeypatch):
    monkeypatch.setattr(graph_vat, "random_neighbors", lambda pattern, nodes: nodes.roll(1))
    model, batch = built(GraphVAT, graph_epsilon=0.5, alignment=0).eval(), whole_batch()
    x = batch.features.to_dense().requires_grad_()
    heard = model(batch.features, batch.graph).detach().softmax(1).roll(1, 0)

    def term(rows):
        logs = model(DenseFeatures(rows), batch.graph).log_softmax(1)
        return 2 * (heard * (heard.log() - logs)).sum(1).mean()

    expected = term(x + 0.5 * normalize(torch.autograd.grad(term(x), x)[0]))
    assert_close(model.adversarial_losses(batch)[1], expected)


def test_graph_vat_s_virtual_move_hurts_far_more_than_a_random_one():
    model, batch = built(GraphVAT, epsilon=0.3).eval(), whole_batch()
    x = batch.features.to_dense()
    moved = DenseFeatures(x + 0.3 * normalize(torch.randn_like(x)))
    own, other = (model(rows, batch.graph).log_softmax(1) for rows in (batch.features, moved))
    assert model.adversarial_losses(batch)[0] > 10 * (own.exp() * (own - other)).sum(1).mean()


def test_node_mixup_weighs_both_labels_by_the_share():
    model, batch, seen = built(NodeMixup).eval(), whole_batch(), []
    mixed = model.backbone.mixed
    model.backbone.mixed = lambda *arguments: seen.extend(arguments) or mixed(*arguments)
    loss = model.losses(batch)["mixup"]
    *_, first, second, share = seen
    assert sorted(second.tolist()) == first.tolist() == list(range(12))
    targets = share * torch.eye(3)[first % 3] + (1 - share) * torch.eye(3)[second % 3]
    assert_close(loss, cross_entropy(mixed(*seen), targets))


def test_gmnn_trains_q_then_p_then_q_on_what_p_says():
    changed = []

    class Watch(Callback):
        def on_train_epoch_start(self, trainer, module):
            self.before = {name: value.clone() for name, value in module.state_dict().items()}

        def on_train_epoch_end(self, trainer, module):
            now = module.state_dict()
            moved = {name[0] for name in now if not now[name].equal(self.before[name])}
            changed.append("".join(sorted(moved & {"b", "l"})))
            if trainer.current_epoch == 6:
                (batch,) = trainer.train_dataloader
                drawn, targets = module.drawn_labels(batch), module.soft_targets(batch)
                assert drawn.sum(1).tolist() == drawn.amax(1).tolist() == [1] * 90
                assert drawn[:12].equal(torch.eye(3).repeat(4, 1))
                assert targets[:12].equal(drawn[:12])
                said = module.label_network.eval()(DenseFeatures(drawn), batch.graph).softmax(1)
                assert_close(targets[12:], said[12:])

    fit(GMNN, epochs=7, warmup_epochs=2, label_epochs=3, trainer=BARE | {"callbacks": [Watch()]})
    assert (
        "".join(changed) == "bb" + "bl" + "ll" + "bb"
    )  # In epoch 2 the backbone becomes its average.
