"""What every method guarantees, a user's own included."""

import json
from pathlib import Path

import pytest
import torch
from entropy import MinEntropy
from helpers import KillAt, Killed, fit, loaded, planted, same_weights
from lightning import Trainer

from graph_reg import NASA, GraphRegError, SMixup, Supervised
from graph_reg.callbacks import BestEpoch, History, RunCheckpoints
from graph_reg.callbacks.lookup import callback_of

pytestmark = pytest.mark.parametrize("method", [Supervised, NASA, SMixup, MinEntropy])


def stored(folder):
    """A run with checkpoints in a folder of its own, and no logger to slow it."""
    return {"logger": False, "default_root_dir": folder}


def last_weights(folder):
    return torch.load(Path(folder, "checkpoints/last.ckpt"), weights_only=True)["state_dict"]


@pytest.mark.parametrize("sparse", [True, False])
def test_fit_test_predict_and_reload(method, sparse):
    trainer = fit(method, planted(sparse=sparse), epochs=40, trainer=stored("run"))
    model, data = trainer.lightning_module, trainer.datamodule
    (scores,) = trainer.test(model, data, ckpt_path="best", verbose=False)
    assert scores["test/acc"] > 0.8
    result = json.loads(Path("run/result.json").read_text())
    assert result["test_acc"] == pytest.approx(scores["test/acc"])
    losses = callback_of(trainer, History).curve("val/loss")
    assert (result["best_epoch"], result["epochs"]) == (min(losses, key=losses.get), 40)

    reloaded = method.load_from_checkpoint("run/checkpoints/best.ckpt")
    assert same_weights(reloaded.state_dict(), model.state_dict())
    (probabilities,) = Trainer(logger=False, accelerator="cpu").predict(reloaded, data)
    hits = probabilities.argmax(dim=1)[42:] == data.labels[42:]
    assert float(hits.float().mean()) == pytest.approx(scores["test/acc"])


def test_a_seed_repeats_exactly(method):
    first, again, other = (fit(method, seed=seed).model.state_dict() for seed in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)


@pytest.mark.parametrize("killed_at", [3, 11])  # In the warm-up, and after it.
def test_a_killed_run_resumes_exactly(method, killed_at):
    unbroken = fit(method, epochs=18, lr=0.2, trainer=stored("unbroken"))
    callbacks = [KillAt(killed_at), RunCheckpoints(every_seconds=0)]
    with pytest.raises(Killed):
        fit(method, epochs=18, lr=0.2, trainer=stored("killed") | {"callbacks": callbacks})
    last = "killed/checkpoints/last.ckpt"
    resumed = fit(method, epochs=18, lr=0.2, seed=99, ckpt_path=last, trainer=stored("resumed"))
    assert same_weights(last_weights("resumed"), last_weights("unbroken"))
    assert same_weights(resumed.model.state_dict(), unbroken.model.state_dict())
    assert callback_of(resumed, BestEpoch).epoch == callback_of(unbroken, BestEpoch).epoch
    assert callback_of(resumed, History).epochs == callback_of(unbroken, History).epochs


def test_held_out_labels_steer_nothing(method):
    def run(folder, scrambled):
        data = planted()
        data.y[scrambled] = torch.randint(3, data.y[scrambled].shape)
        return callback_of(fit(method, data, epochs=12, lr=0.2, trainer=stored(folder)), BestEpoch)

    clean, no_test = run("clean", slice(0)), run("no_test", slice(42, None))
    assert no_test.epoch == clean.epoch
    assert same_weights(no_test.weights, clean.weights)
    assert run("no_val", slice(12, None)).scores != clean.scores
    assert same_weights(last_weights("no_val"), last_weights("clean"))


AWKWARD = {
    "isolated nodes": {"edge_index": torch.tensor([[0, 1, 50], [1, 0, 3]])},
    "only loops": {"edge_index": torch.arange(90).repeat(2, 1)},
    "repeated edges": {"edge_index": planted().edge_index.repeat(1, 3)},
    "no edges": {"edge_index": torch.empty(2, 0, dtype=torch.long)},
    "no edge_index": {"edge_index": None},
    "zero weights": {"edge_weight": torch.arange(planted().num_edges) % 3},
    "a class that nobody predicts": {"y": torch.cat([torch.arange(89) % 3, torch.tensor([5])])},
    "unlabelled nodes": {"y": torch.where(torch.arange(90) % 7 == 0, -1, torch.arange(90) % 3)},
    "all-zero features": {"x": torch.zeros(90, 4)},
    "constant features": {"x": torch.ones(90, 1)},
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs_train(method, name):
    trainer = fit(method, planted(**AWKWARD[name]), epochs=6)
    assert all(weight.isfinite().all() for weight in trainer.model.state_dict().values())
    assert len(callback_of(trainer, History).epochs) == 6


def test_a_non_finite_loss_stops_the_run(method):
    with pytest.raises(GraphRegError, match=r"loss.* in epoch \d+; lower lr"):
        fit(method, lr=1e30)


def test_validating_first_does_not_spoil_a_fit(method):
    data, bare = loaded(), Trainer(logger=False, accelerator="cpu")
    bare.validate(method(), data, verbose=False)
    assert same_weights(fit(method, data).model.state_dict(), fit(method).model.state_dict())
