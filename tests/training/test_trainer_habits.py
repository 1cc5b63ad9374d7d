"""What Lightning's users do with a Trainer either works or is refused by name."""

import json
import time
from pathlib import Path

import pytest
import torch
from helpers import BARE, METHODS, StopAt, fit, loaded, planted, same_weights
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import (
    EarlyStopping,
    ModelCheckpoint,
    StochasticWeightAveraging,
    Timer,
    TQDMProgressBar,
    WeightAveraging,
)
from lightning.pytorch.loggers import CSVLogger, Logger, TensorBoardLogger
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.tuner import Tuner
from torch.testing import assert_close

from graph_reg import GMNN, NASA, GraphRegError, SMixup, Supervised
from graph_reg.callbacks import run_folder
from graph_reg.callbacks.keeper import run_of
from graph_reg.methods.warm_up import WarmUpMethod

STORED = {"logger": False}
WARMING = [name for name, method in METHODS.items() if issubclass(method.func, WarmUpMethod)]
WITH_WEIGHTS = [name for name in METHODS if name != "LabelPropagation"]


def result(trainer):
    return json.loads((run_folder(trainer) / "result.json").read_text())


def regularized_epochs(trainer):
    """Those in which the loss was more than the warm-up's."""
    plain = {"loss/cross_entropy", "loss/label_network", "loss/total"}
    epochs = run_of(trainer).history.epochs.values()
    return sum(any(name.startswith("loss/") for name in values.keys() - plain) for values in epochs)


@pytest.mark.parametrize("name", WARMING)
def test_early_stopping_counts_only_once_the_regularizer_is_on(name):
    stopping = EarlyStopping("val/loss", min_delta=10, patience=4)
    trainer = fit(METHODS[name], epochs=60, trainer=BARE | {"callbacks": [stopping]})
    assert regularized_epochs(trainer) >= 4
    assert stopping.stopped_epoch == trainer.current_epoch - 1 < 59


@pytest.mark.parametrize("name", WARMING)
@pytest.mark.parametrize("epochs", [None, 1000])
def test_the_warm_up_fits_into_max_steps(name, epochs):
    trainer = fit(METHODS[name], epochs=epochs, trainer=BARE | {"max_steps": 30})
    assert (trainer.model.warmup_epochs, trainer.current_epoch) == (10, 30)
    assert regularized_epochs(trainer) > 3


def test_the_warm_up_fits_into_the_steps_of_mini_batches():
    settings = BARE | {"max_steps": 18, "accumulate_grad_batches": 2}
    trainer = fit(NASA, loaded(batch_size=16), epochs=None, trainer=settings)
    assert (trainer.model.warmup_epochs, regularized_epochs(trainer)) == (2, 4)


def test_the_warm_up_fits_into_max_time(monkeypatch):
    class Tick(Callback):
        seconds = 1.0

        def on_train_batch_start(self, *_):
            self.seconds += 1

    clock = Tick()
    monkeypatch.setattr(time, "monotonic", lambda: clock.seconds)
    trainer = fit(NASA, epochs=1000, trainer=BARE | {"callbacks": [clock, Timer({"seconds": 12})]})
    assert (trainer.model.warmup_epochs, regularized_epochs(trainer)) == (4, 8)


@pytest.mark.parametrize(
    ("method", "limits"), [(NASA, {"max_steps": 6}), (SMixup, {"max_steps": 6}), (GMNN, {})]
)
def test_a_warm_up_that_fills_the_run_is_refused(method, limits):
    with pytest.raises(GraphRegError, match="lower warmup_epochs"):
        fit(method, epochs=12, warmup_epochs=6, trainer=BARE | limits)


def test_a_run_that_is_stopped_in_the_warm_up_says_so():
    with pytest.warns(UserWarning, match="stopped before NASA set in"):
        trainer = fit(NASA, epochs=30, trainer=STORED | {"callbacks": [StopAt(3)]})
    assert result(trainer)["in_warmup"]
    assert not result(fit(NASA, epochs=30, trainer=STORED))["in_warmup"]


@pytest.mark.parametrize("name", WITH_WEIGHTS)
@pytest.mark.parametrize("plateau", [False, True])
def test_every_method_steps_a_scheduler(name, plateau):
    class Scheduled(METHODS[name].func):
        def configure_optimizers(self):
            optimizer = super().configure_optimizers()
            schedulers = torch.optim.lr_scheduler
            scheduler = schedulers.StepLR(optimizer, 1, 0.5)
            if plateau:  # Nothing beats the first epoch by that much.
                scheduler = schedulers.ReduceLROnPlateau(optimizer, "max", 0.5, 0, 10, "abs")
            config = {"scheduler": scheduler, "monitor": "val/acc"}
            return {"optimizer": optimizer, "lr_scheduler": config}

    trainer = fit(Scheduled, epochs=6, **METHODS[name].keywords)
    rate = trainer.optimizers[0].param_groups[0]["lr"]
    assert rate == pytest.approx(trainer.model.lr / 2 ** (6 - plateau))


def test_s_mixup_clips_both_of_its_steps():
    norms = []

    class Watched(SMixup):
        def configure_optimizers(self):
            optimizer = super().configure_optimizers()
            optimizer.register_step_post_hook(
                lambda *_: norms.append(torch.nn.utils.get_total_norm(self.gradients()))
            )
            return optimizer

        def gradients(self):
            return [weight.grad for weight in self.parameters()]

    fit(Watched, epochs=3, warmup_epochs=0, trainer=BARE | {"gradient_clip_val": 1e-4})
    assert norms == pytest.approx([1e-4] * 6, rel=1e-2)


class Snapshots(Callback):
    def __init__(self):
        self.weights = []

    def on_train_batch_end(self, trainer, module, *_):
        self.weights.append(next(module.backbone.parameters()).detach().clone())

    def mean(self, epochs):
        return torch.stack(self.weights[epochs]).mean(dim=0)


@pytest.mark.parametrize("name", [name for name in WITH_WEIGHTS if name != "Consensus"])
@pytest.mark.parametrize("kind", ["stochastic", "running"])
def test_weight_averaging_gives_the_average_that_is_reported(name, kind):
    seen = Snapshots()
    averaging = StochasticWeightAveraging(0.01, 6) if kind == "stochastic" else WeightAveraging()
    trainer = fit(METHODS[name], epochs=9, trainer=STORED | {"callbacks": [seen, averaging]})
    best = run_of(trainer).best
    expected = seen.mean(slice(4, 8) if kind == "stochastic" else slice(best.epoch + 1))
    assert_close(next(trainer.model.backbone.parameters()), expected)
    stored = type(trainer.model).load_from_checkpoint("checkpoints/best.ckpt")
    (scores,) = Trainer(**BARE).validate(stored, loaded(), verbose=False)
    assert scores["val/loss"] == pytest.approx(result(trainer)["val_loss"], abs=1e-5)


def test_nothing_that_the_trainer_was_given_is_removed_or_overwritten():
    given, io = [ModelCheckpoint(), TQDMProgressBar()], TorchCheckpointIO()
    settings = {"callbacks": given[:], "plugins": io, "enable_progress_bar": True}
    trainer = fit(NASA, trainer=settings | {"log_every_n_steps": 7, "logger": CSVLogger("logs")})
    trainer.test(trainer.model, trainer.datamodule, verbose=False)
    assert all(callback in trainer.callbacks for callback in given)
    assert (trainer.checkpoint_callback, trainer.strategy.checkpoint_io) == (given[0], io)
    assert trainer.log_every_n_steps == 7
    written = {path.name for path in (run_folder(trainer) / "checkpoints").iterdir()}
    assert written == {"epoch=7-step=8.ckpt", "best.ckpt", "last.ckpt"}


def test_a_user_s_checkpoint_keeps_its_file_name():
    own = ModelCheckpoint(filename="best", monitor="val/loss", mode="max", save_last=True)
    fit(Supervised, trainer=STORED | {"callbacks": [own]})
    epochs = {path.stem: torch.load(path)["epoch"] for path in Path("checkpoints").iterdir()}
    assert epochs == {"best": 0, "last": 0, "best-run": 7, "last-run": 8}


def test_best_and_last_are_found_by_name():
    trainer = fit(Supervised, epochs=20, lr=0.3, trainer=STORED)
    model, data, stored = trainer.model, trainer.datamodule, result(trainer)
    assert trainer.checkpoint_callback.best_model_score == pytest.approx(stored["val_loss"])
    losses = run_of(trainer).history.curve("val/loss")
    for name, epoch in ("last", 19), ("best", stored["best_epoch"]):
        (scores,) = trainer.validate(model, data, ckpt_path=name, verbose=False)
        assert scores["val/loss"] == pytest.approx(losses[epoch])
    assert stored["best_epoch"] < 19
    resumed = fit(Supervised, epochs=22, lr=0.3, ckpt_path="last", trainer=STORED)
    assert result(resumed)["resumed"]["from"].endswith("last.ckpt")


@pytest.mark.filterwarnings("ignore:.*multiple `ModelCheckpoint`")
def test_a_result_never_mixes_two_epochs_or_two_graphs():
    worst = ModelCheckpoint("own", monitor="val/loss", mode="max")
    trainer = fit(Supervised, trainer=STORED | {"callbacks": [worst]})
    model, data = trainer.model, trainer.datamodule
    trainer.test(model, loaded(planted(seed=1)), verbose=False)
    trainer.test(model, data, ckpt_path="best", verbose=False)
    assert "test_acc" not in result(trainer)
    (scores,) = trainer.test(model, loaded(), "checkpoints/best.ckpt", verbose=False)
    assert result(trainer)["test_loss"] == pytest.approx(scores["test/loss"])


def test_a_used_trainer_goes_on_only_with_its_own_run():
    trainer = fit(Supervised, trainer=STORED)
    model, data, first = trainer.model, trainer.datamodule, Path("result.json").read_text()
    for other in (NASA(), data), (model, loaded(planted(seed=1))):
        with pytest.raises(GraphRegError, match="create a new Trainer"):
            trainer.fit(*other)
    assert Path("result.json").read_text() == first
    trainer.fit_loop.max_epochs = 10
    trainer.fit(Supervised(), data, ckpt_path="last")
    assert result(trainer)["epochs"] == 10


class OtherLogger(Logger):
    name, version, save_dir = "other", "1", "other"

    def log_metrics(self, metrics, step=None):
        pass

    def log_hyperparams(self, params):
        pass


@pytest.mark.parametrize("logger", [OtherLogger, lambda: CSVLogger(".", version="fixed")])
def test_a_second_run_never_overwrites_the_first(logger):
    first, second = (fit(method, trainer={"logger": logger()}) for method in (Supervised, NASA))
    assert [result(trainer)["method"] for trainer in (first, second)] == ["Supervised", "NASA"]
    stored = torch.load(first.checkpoint_callback.best_model_path)["state_dict"]
    assert same_weights(stored, first.model.state_dict())


@pytest.mark.parametrize("url", ["memory://runs", "s3://bucket/runs"])
def test_a_url_never_becomes_a_local_folder(url):
    with pytest.raises(GraphRegError, match="default_root_dir is the URL"):
        fit(Supervised, trainer=STORED | {"default_root_dir": url})
    assert list(Path().iterdir()) == []


def test_a_logger_at_a_url_is_refused_and_a_user_s_checkpoint_is_written_there():
    with pytest.raises(GraphRegError, match="logger's folder is the URL"):
        fit(Supervised, trainer={"logger": TensorBoardLogger("memory://logs")})
    own = ModelCheckpoint("memory://own")
    fit(Supervised, trainer=STORED | {"callbacks": [own]})
    assert Supervised.load_from_checkpoint(own.best_model_path).sizes["num_classes"] == 3
    assert {path.name for path in Path().iterdir()} == {"checkpoints", "result.json"}


def test_the_tuner_s_searches_are_refused():
    with pytest.raises(GraphRegError, match=r"lr_find .* graph-reg tune"):
        Tuner(Trainer(max_epochs=30, accelerator="cpu", **BARE)).lr_find(NASA(), loaded())
    with pytest.raises(GraphRegError, match="scale_batch_size is not supported"):
        Tuner(Trainer(accelerator="cpu", **BARE)).scale_batch_size(NASA(), datamodule=loaded())


def test_a_compiled_module_is_refused():
    with pytest.raises(GraphRegError, match=r"torch\.compile .* pass the module itself"):
        fit(lambda: torch.compile(NASA()))


def test_a_logger_s_shared_store_holds_each_run_in_its_own_folder():
    class Store(Logger):
        """As MLflow's file store has it."""

        save_dir, name, version = "mlruns", "experiment", "run"

        def log_metrics(self, metrics, step=None):
            pass

        log_hyperparams = log_metrics

    fit(Supervised, trainer={"logger": Store()})
    assert [path.name for path in Path("mlruns").iterdir()] == ["experiment"]
    assert Path("mlruns/experiment/run/checkpoints/best.ckpt").exists()


def test_a_subclass_that_drops_our_callbacks_is_refused():
    class Own(Supervised):
        def configure_callbacks(self):
            return [EarlyStopping("val/loss")]

    with pytest.raises(GraphRegError, match=r"super\(\).configure_callbacks"):
        fit(Own)
