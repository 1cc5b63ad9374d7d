import math

import pytest
import torch
from helpers import fit, loaded
from torch.testing import assert_close

from graph_reg import SMixup
from graph_reg.backbones.base import edge_gradients
from graph_reg.callbacks.keeper import run_of
from graph_reg.methods.s_mixup import Mixture, mixup_losses


def test_losses_by_hand():
    logits = torch.tensor([[0.5, 0.5], [0.8, 0.2], [0.4, 0.6]]).log()
    classes, shares = torch.tensor([[0, 0], [0, 1]]), torch.tensor([[0.3, 0.7], [0.25, 0.75]])
    intra, inter = mixup_losses(logits, Mixture(None, None, classes, shares, num_intra=1))
    assert float(intra) == pytest.approx(-math.log(0.8))
    assert float(inter) == pytest.approx(-0.25 * math.log(0.4) - 0.75 * math.log(0.6))


def test_one_step_an_epoch_while_warming_up_and_two_after():
    trainer = fit(SMixup, epochs=7, warmup_epochs=3)
    (optimizer,) = trainer.optimizers
    history = run_of(trainer).history
    assert {int(state["step"]) for state in optimizer.state.values()} == {3 + 2 * 4}
    assert list(history.curve("s_mixup/phase").values()) == [0, 0, 0, 1, 1, 1, 1]
    assert list(history.curve("loss/intra")) == [3, 4, 5, 6]


def test_the_hook_captures_the_gradient_of_the_first_pass():
    seen = []

    class Watched(SMixup):
        def on_train_batch_start(self, batch, batch_idx):
            seen.append(edge_gradients(self.network(), batch))

        def mix(self, batch, logits, edge_gradients):
            seen.append((logits, edge_gradients))
            return super().mix(batch, logits, edge_gradients)

    fit(Watched, epochs=1, warmup_epochs=0, dropout=0)
    assert seen[1][1].count_nonzero() > 50
    assert_close(seen[1], seen[0])


def mixture_of(**settings):
    torch.manual_seed(0)
    model, batch = SMixup(dropout=0, edge_ratio=0.3, **settings), loaded().train_dataloader().batch
    model.build(24, 3)
    return model.mix(batch, *edge_gradients(model.network(), batch))


def test_each_ablation_removes_its_part():
    assert mixture_of(intra=False).num_intra == 0 < len(mixture_of(intra=False).classes)
    assert mixture_of(inter=False).num_intra == len(mixture_of(inter=False).classes) > 0
    graphs = {edges: mixture_of(edges=edges).graph for edges in ("none", "parents", "high", "low")}
    links = {edges: graph.neighbors.counts[90:] for edges, graph in graphs.items()}
    assert (links["none"] == 0).all()
    assert (links["parents"] == 2).all()
    assert min(links["high"].sum(), links["low"].sum()) > links["parents"].sum()
    assert not links["high"].equal(links["low"])
