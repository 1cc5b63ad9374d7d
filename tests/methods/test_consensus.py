from dataclasses import replace

import pytest
import torch
from helpers import BARE, StopAt, built, fit, same_weights, whole_batch
from lightning import Callback
from torch.testing import assert_close
from torch_geometric.nn import GraphSAGE

from graph_reg import Consensus, Supervised
from graph_reg.metrics.losses import sharpen


def test_the_loss_equals_a_naive_sum_over_views_and_neighbours():
    settings = {"augmentation": "none", "alignment": 0, "anchoring": 0.5, "ramp_epochs": 0}
    model, batch = built(Consensus, views=3, alpha=2, drop_rate=0.3, **settings), whole_batch()
    batch = replace(batch, train=replace(batch.train, class_weights=torch.tensor([1.0, 2, 9])))
    model.class_shares = shares = torch.tensor([0.5, 0.3, 0.2])
    passes = []
    model.backbone.register_forward_hook(lambda module, inputs, logits: passes.append(logits))
    terms = model.losses(batch)
    assert len(passes) == 3
    assert not passes[0].equal(passes[1])

    mean, truth = batch.graph.mean_matrix.to_dense(), torch.eye(3).repeat(4, 1)
    guesses = torch.cat([truth, sum(logits.softmax(1) for logits in passes)[12:] / 3])
    votes = torch.cat([truth, (mean @ guesses)[12:]])
    targets = sharpen(votes * (shares / votes.mean(0)).sqrt(), 0.5)[:, None]
    divergences = [
        (torch.xlogy(targets, targets) - targets * logits.log_softmax(1)).sum(2)
        for logits in passes
    ]
    assert_close(terms["neighbor"], 2 * (mean * sum(divergences) / 3).sum() / 90)
    assert_close(terms["cross_entropy"], sum(map(batch.train.cross_entropy, passes)) / 3)


def test_the_backbone_is_the_running_average_of_the_learner():
    learned = []

    class Watch(Callback):
        def on_train_batch_end(self, trainer, module, *_):
            learned.append(module.learner.layers[1].bias.detach().clone())

        def on_train_end(self, trainer, module):
            self.average = module.backbone.layers[1].bias.clone()

    watch, expected = Watch(), torch.zeros(3)
    fit(Consensus, epochs=20, averaging=0.5, trainer=BARE | {"callbacks": [watch]})
    for step, bias in enumerate(learned, start=1):
        expected = expected + max(0.5, 9 / (9 + step)) * (bias - expected)
    assert_close(watch.average, expected)


def test_the_warm_up_trains_as_supervised_does_and_fixes_the_class_shares():
    settings = {"epochs": 12, "warmup_epochs": 8, "averaging": 0}
    with pytest.warns(UserWarning, match="stopped before Consensus set in"):
        warm = fit(Consensus, trainer=BARE | {"callbacks": [StopAt(7)]}, **settings).model
    longer = fit(Consensus, **settings).model
    assert same_weights(warm.backbone.state_dict(), fit(Supervised).model.backbone.state_dict())
    assert warm.class_shares.equal(longer.class_shares)
    assert warm.class_shares.std() > 0
    assert float(warm.class_shares.sum()) == pytest.approx(1)


def test_a_built_backbone_may_be_lazy_and_partly_frozen():
    built_model = GraphSAGE(-1, 8, 2, 3)
    frozen = built_model.convs[1].lin_r.weight.requires_grad_(False)
    before = frozen.clone()
    trainer = fit(Consensus, epochs=30, backbone=built_model)
    assert trainer.callback_metrics["val/acc"] > 0.6
    assert frozen.equal(before)
    assert built_model.convs[0].lin_r.weight.requires_grad
