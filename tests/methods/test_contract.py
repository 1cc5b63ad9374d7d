"""What every method guarantees, a user's own included."""

import json
from functools import partial
from pathlib import Path

import pytest
import torch
from helpers import BARE, METHODS, KillAt, Killed, fit, loaded, planted, same_weights
from lightning import Trainer
from torch.testing import assert_close

from graph_reg import GLP, GAugM, GraphRegError, LabelPropagation, NodeMixup, Supervised
from graph_reg.callbacks import RunCheckpoints
from graph_reg.callbacks.keeper import run_of
from graph_reg.graph import DenseFeatures

every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
WITH_WEIGHTS = {name: each for name, each in METHODS.items() if each.func is not LabelPropagation}
every_trained_method = pytest.mark.parametrize("method", WITH_WEIGHTS.values(), ids=WITH_WEIGHTS)


def stored(folder):
    """A run with checkpoints in a folder of its own, and no logger to slow it."""
    return {"logger": False, "default_root_dir": folder}


def last_weights(folder):
    return torch.load(Path(folder, "checkpoints/last.ckpt"), weights_only=True)["state_dict"]


@every_method
@pytest.mark.parametrize("sparse", [True, False])
def test_fit_test_predict_and_reload(method, sparse):
    trainer = fit(method, planted(sparse=sparse), epochs=40, trainer=stored("run"))
    epochs = 1 if method.func is LabelPropagation else 40
    model, data = trainer.lightning_module, trainer.datamodule
    (scores,) = trainer.test(model, data, ckpt_path="best", verbose=False)
    assert scores["test/acc"] > 0.8
    result = json.loads(Path("run/result.json").read_text())
    assert result["test_acc"] == pytest.approx(scores["test/acc"])
    losses = run_of(trainer).history.curve("val/loss")
    assert (result["best_epoch"], result["epochs"]) == (min(losses, key=losses.get), epochs)

    reloaded = method.func.load_from_checkpoint("run/checkpoints/best.ckpt")
    assert same_weights(reloaded.state_dict(), model.state_dict())
    (probabilities,) = Trainer(logger=False, accelerator="cpu").predict(reloaded, data)
    hits = probabilities.argmax(dim=1)[42:] == data.labels[42:]
    assert float(hits.float().mean()) == pytest.approx(scores["test/acc"])


@every_trained_method
def test_a_seed_repeats_exactly(method):
    first, again, other = (fit(method, seed=seed).model.state_dict() for seed in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)


@every_trained_method
@pytest.mark.filterwarnings("error:A checkpoint cannot hold")
@pytest.mark.parametrize("killed_at", [3, 7, 15])  # One in each of GMNN's three phases.
def test_a_killed_run_resumes_exactly(method, killed_at):
    unbroken = fit(method, epochs=18, lr=0.2, trainer=stored("unbroken"))
    callbacks = [KillAt(killed_at), RunCheckpoints(every_seconds=0)]
    with pytest.raises(Killed):
        fit(method, epochs=18, lr=0.2, trainer=stored("killed") | {"callbacks": callbacks})
    last = "killed/checkpoints/last.ckpt"
    resumed = fit(method, epochs=18, lr=0.2, seed=99, ckpt_path=last, trainer=stored("resumed"))
    assert same_weights(last_weights("resumed"), last_weights("unbroken"))
    assert same_weights(resumed.model.state_dict(), unbroken.model.state_dict())
    assert run_of(resumed).best.epoch == run_of(unbroken).best.epoch
    assert run_of(resumed).history.epochs == run_of(unbroken).history.epochs


@every_method
def test_held_out_labels_steer_nothing(method):
    fast = {} if method.func is LabelPropagation else {"lr": 0.2}

    def run(folder, scrambled):
        data = planted()
        data.y[scrambled] = (data.y[scrambled] + torch.randint(1, 3, data.y[scrambled].shape)) % 3
        trainer = fit(method, data, epochs=12, trainer=stored(folder), **fast)
        (probabilities,) = trainer.predict(
            trainer.model, trainer.datamodule, ckpt_path=f"{folder}/checkpoints/last.ckpt"
        )
        return run_of(trainer).best, probabilities

    clean, probabilities = run("clean", slice(0))
    no_test, _ = run("no_test", slice(42, None))
    assert no_test.epoch == clean.epoch
    assert same_weights(no_test.weights, clean.weights)
    no_val, blind_probabilities = run("no_val", slice(12, None))
    assert no_val.scores != clean.scores
    assert same_weights(last_weights("no_val"), last_weights("clean"))
    assert blind_probabilities.argmax(dim=1).equal(probabilities.argmax(dim=1))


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


@every_method
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs_train(method, name):
    trainer = fit(method, planted(**AWKWARD[name]), epochs=6)
    assert all(weight.isfinite().all() for weight in trainer.model.state_dict().values())
    assert len(run_of(trainer).history.epochs) == (1 if method.func is LabelPropagation else 6)


@every_trained_method
def test_a_non_finite_loss_stops_the_run(method):
    with pytest.raises(GraphRegError, match=r"loss.* in epoch \d+; lower lr"):
        fit(method, lr=1e30)


@every_method
def test_validating_first_does_not_spoil_a_fit(method):
    data, bare = loaded(), Trainer(logger=False, accelerator="cpu")
    bare.validate(method(), data, verbose=False)
    assert same_weights(fit(method, data).model.state_dict(), fit(method).model.state_dict())


REFUSED_BACKBONES = {
    "NodeMixup": ["GCN", "MLP", "GAT", "APPNP", "MixHop", "GraphSAGE", "GIN", "Residual"],
    **{name: ["MLP"] for name in ("SMixup", "DropEdge", "GCNLPA", "GAugM", "GAugO")},
}


@pytest.mark.parametrize("name", WITH_WEIGHTS)
@pytest.mark.parametrize("backbone", [*REFUSED_BACKBONES["NodeMixup"], "TwoBranchSAGE"])
def test_a_backbone_trains_or_is_refused_before_the_first_step(name, backbone):
    if backbone in REFUSED_BACKBONES.get(name, ()):
        with pytest.raises(GraphRegError, match="backbone"):
            fit(METHODS[name], backbone=backbone, trainer=BARE | {"callbacks": [KillAt(0)]})
    else:
        losses = run_of(fit(METHODS[name], epochs=9, backbone=backbone)).history
        assert losses.epochs[8]["train/loss"] < losses.epochs[0]["train/loss"]


@every_method
def test_mini_batches_train_and_resume_exactly_or_are_refused(method):
    def run(folder, callbacks=(), **options):
        trainer = stored(folder) | {"callbacks": list(callbacks)}
        data = loaded(planted(200), batch_size=64)
        return fit(method, data, epochs=12, trainer=trainer, **options)

    if method.func.needs_whole_graph:
        with pytest.raises(GraphRegError, match="leave batch_size unset"):
            run("refused", [KillAt(0)])
        return
    unbroken = run("unbroken")
    model, data = unbroken.model, unbroken.datamodule
    assert unbroken.test(model, data, verbose=False)[0]["test/acc"] > 0.8
    (in_chunks,) = unbroken.predict(model, data)
    assert_close(in_chunks, unbroken.predict(model, loaded(planted(200)))[0])
    with pytest.raises(Killed):
        run("killed", [KillAt(7), RunCheckpoints(every_seconds=0)])
    run("resumed", ckpt_path="killed/checkpoints/last.ckpt")
    assert same_weights(last_weights("resumed"), last_weights("unbroken"))


def subclass(method, **hooks):
    return partial(type(f"Own{method.func.__name__}", (method.func,), hooks), **method.keywords)


def final_logits(method, **settings):
    """Without dropout, so that a draw which is never used cannot change the outcome."""
    settings = {"dropout": 0.0, "lr": 0.05, "epochs": 15, "backbone": "GCN"} | settings
    if issubclass(method.func, NodeMixup):
        settings["backbone"] = "TwoBranchSAGE"
    model = fit(method, trainer=BARE | {"limit_val_batches": 0}, **settings).model.eval()
    return model(planted().x, planted().edge_index).detach()


def check_the_regularizer_acts(method):
    """The method differs from plain training of its network, and so does each term's removal."""

    def plain_losses(self, batch):
        return Supervised.losses(self, batch)

    trained = final_logits(method)
    plain = subclass(method, losses=plain_losses, optimizer_step=Supervised.optimizer_step)
    if method.func in (GLP, GAugM):  # They change the input, not the loss.
        plain = partial(Supervised)
    assert not trained.allclose(final_logits(plain), atol=1e-5)

    recorded = run_of(fit(method, epochs=15)).history.epochs.values()
    terms = {
        name.removeprefix("loss/") for values in recorded for name in values if "loss/" in name
    }
    for term in terms - {"total"}:

        def without(hook, term=term):
            def losses(self, *inputs):
                return {k: v * (k != term) for k, v in hook(self, *inputs).items()}

            return losses

        hooks = [name for name in ("losses", "mixture_losses") if hasattr(method.func, name)]
        ablated = subclass(method, **{name: without(getattr(method.func, name)) for name in hooks})
        assert not trained.equal(final_logits(ablated)), term


@pytest.mark.parametrize("name", sorted(WITH_WEIGHTS.keys() - {"Supervised"}))
def test_the_regularizer_acts(name):
    check_the_regularizer_acts(METHODS[name])


@pytest.mark.parametrize(
    "idle",
    [
        partial(METHODS["a user's own"], weight=0.0),
        partial(METHODS["NASA"], alpha=0.0),
        partial(METHODS["DropEdge"], drop_rate=0.0),
        partial(METHODS["SMixup"], intra=False, inter=False),
    ],
)
def test_a_regularizer_that_does_nothing_fails_the_contract(idle):
    with pytest.raises(AssertionError):
        check_the_regularizer_acts(idle)


@every_trained_method
def test_a_term_that_a_subclass_adds_trains_the_model(method):
    def losses(self, batch):
        first_class = -self(batch.features, batch.graph).log_softmax(dim=1)[:, 0].mean()
        return method.func.losses(self, batch) | {"first_class": 100 * first_class}

    assert (final_logits(subclass(method, losses=losses)).argmax(dim=1) == 0).all()


@every_trained_method
def test_backbone_inputs_hold_in_training_and_in_evaluation(method):
    order = torch.arange(24).roll(1)  # It turns each class's words into another's.

    def backbone_inputs(self, features, graph):
        return DenseFeatures(features.to_dense()[:, order]), graph

    trainer = fit(subclass(method, backbone_inputs=backbone_inputs), epochs=40)
    assert trainer.test(trainer.model, trainer.datamodule, verbose=False)[0]["test/acc"] > 0.75


@every_trained_method
def test_an_overridden_forward_is_trained_or_refused(method):
    def forward(self, features, graph):
        return method.func.forward(self, features, graph).roll(1, dims=1)

    if not method.func.trains_through_forward:
        with pytest.raises(GraphRegError, match="override losses too"):
            fit(subclass(method, forward=forward))
        return
    trainer = fit(subclass(method, forward=forward), epochs=40)
    assert trainer.test(trainer.model, trainer.datamodule, verbose=False)[0]["test/acc"] > 0.75
