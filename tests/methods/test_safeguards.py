import pytest
import torch
from helpers import fit
from torch.testing import assert_close

from graph_reg import NASA, GraphDataModule, SelfTraining, SMixup, Supervised
from graph_reg.callbacks.keeper import run_of
from graph_reg.metrics.safeguards import align_class_shares, automatic_alignment


def test_alignment_by_hand():
    probabilities, even = torch.tensor([[0.9, 0.1], [0.7, 0.3]]), torch.tensor([0.5, 0.5])
    full, half = (align_class_shares(probabilities, even, strength) for strength in (1, 0.5))
    assert_close(full, torch.tensor([[9 / 13, 4 / 13], [7 / 19, 12 / 19]]))
    assert_close(half, torch.tensor([[9 / 11, 2 / 11], [7 / 13, 6 / 13]]))
    assert [automatic_alignment(labels) for labels in (3, 7, 35)] == pytest.approx([1, 0.25, 0.01])


@pytest.mark.parametrize("method", [NASA, SMixup])
def test_the_warm_up_is_the_baseline_s_own_run(method):
    plain = run_of(fit(Supervised, epochs=12)).history.curve("val/loss")
    guarded = run_of(fit(method, epochs=12)).history.curve("val/loss")
    assert [guarded[epoch] == plain[epoch] for epoch in range(12)] == [True] * 4 + [False] * 8


def test_self_training_is_nasa_without_the_paper_s_two_ideas():
    plain = fit(SelfTraining, epochs=20).model.state_dict()
    assert_close(
        plain, fit(NASA, epochs=20, augmentation="none", neighbors=False).model.state_dict()
    )


def test_without_fallback_only_fully_regularized_epochs_compete():
    harmful = {"epochs": 20, "alpha": 1e4, "lr": 0.2, "warmup_epochs": 10, "ramp_epochs": 4}
    assert run_of(fit(NASA, **harmful)).best.epoch < 13
    run = run_of(fit(NASA, fallback=False, **harmful))
    losses = run.history.curve("val/loss")
    assert run.best.epoch == min(range(13, 20), key=losses.get)
    assert not run.result["in_warmup"]


def test_a_result_has_the_values_in_effect():
    result = run_of(fit(NASA, epochs=9, seed=7)).result
    model = result["model"]
    assert (model["alignment"], model["warmup_epochs"], result["seed"]) == ((3.5 / 4) ** 2, 3, 7)
    assert result["num_labels"] == {"train": 12, "val": 30, "test": 48}


def test_the_ramp_is_linear():
    ramps = []

    class Watched(NASA):
        def on_train_epoch_end(self):
            ramps.append(self.ramp)

    fit(Watched, epochs=7, warmup_epochs=2, ramp_epochs=4)
    assert ramps == [0, 0, 0.25, 0.5, 0.75, 1, 1]


@pytest.mark.parametrize("method", [NASA, SMixup])
def test_defaults_beat_the_baseline_where_the_papers_methods_collapse(method, real_data):
    def accuracy(trained):
        data = GraphDataModule("CiteSeer", split="few_label", train_per_class=5)
        return run_of(fit(trained, data, epochs=300)).best.scores["val/acc"]

    assert accuracy(method) > accuracy(Supervised) + 0.04
