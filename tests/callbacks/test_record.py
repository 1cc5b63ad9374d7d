"""One record of a run, and a Trainer that is left as it was given."""

import itertools
import warnings
from contextlib import suppress

import pytest
import torch
from helpers import BARE, KillAt, Killed, fit, planted, same_weights
from lightning import Callback

from graph_reg import NASA, GeneralizationGap, Supervised
from graph_reg.callbacks import BestEpoch, EpochProgress, History, RunResult
from graph_reg.callbacks.keeper import run_of


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::5])
def test_given_callbacks_are_the_record_s_parts_in_any_order(order):
    best, history, summary, _ = given = BestEpoch(), History(), RunResult(), GeneralizationGap()
    trainer = fit(NASA, trainer=BARE | {"callbacks": [given[place] for place in order]})
    trainer.test(trainer.model, trainer.datamodule, verbose=False)
    usual = run_of(fit(NASA))
    assert (best.epoch, history.epochs) == (usual.best.epoch, usual.history.epochs)
    assert summary.result["val_loss"] == usual.result["val_loss"]
    assert "test_acc" in summary.result


def test_the_weights_come_back_after_an_exception():
    trainer = fit(Supervised)
    model, best = trainer.model, run_of(trainer).best
    torch.nn.init.ones_(next(model.parameters()))
    before = {name: weight.clone() for name, weight in model.state_dict().items()}

    def fail():
        with best.in_place(model):
            assert same_weights(model.state_dict(), best.weights)
            raise Killed

    with pytest.raises(Killed):
        fail()
    assert same_weights(model.state_dict(), before)


def test_no_hook_of_a_callback_is_replaced():
    trainer = fit(NASA, trainer={"callbacks": [EpochProgress()], "enable_progress_bar": True})
    hooks = {name for name in vars(Callback) if name.startswith("on_")}
    assert [each for each in trainer.callbacks if hooks & vars(each).keys()] == []


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_fit_leaves_only_the_user_s_own_warning_filters(is_killed):
    class Own(Callback):
        def on_train_start(self, *_):
            warnings.filterwarnings("ignore", "my own")

    fit(Supervised, trainer={})  # Libraries add filters when they are first imported.
    warnings.resetwarnings()
    with suppress(Killed):
        callbacks = [Own(), KillAt(2 if is_killed else 99)]
        fit(Supervised, planted(val_mask=None), trainer={"callbacks": callbacks})
    assert [each[1].pattern for each in warnings.filters] == ["my own"]
