import warnings
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import BARE, fit, graph_of, loaded, same_weights
from lightning import Trainer
from lightning.pytorch.loggers import CSVLogger
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
from torch.nn.functional import cross_entropy

from graph_reg import NASA, Auto, Batch, SMixup, Supervised
from graph_reg.callbacks import EdgeGradients, Embeddings, LossCurves
from graph_reg.callbacks.keeper import run_of
from graph_reg.callbacks.pictures import edge_groups
from graph_reg.graph import Labels

DEFAULT_PICTURES = {"loss_curves", "confusion", "calibration", "homophily"}


def test_the_gap_is_the_backbone_s_on_the_original_graph_at_no_extra_pass():
    passes = []

    class Counted(NASA):
        def forward(self, features, graph):
            passes.append(self.training)
            return super().forward(features, graph)

    trainer = fit(Counted, epochs=6, warmup_epochs=0, trainer=BARE | {"num_sanity_val_steps": 0})
    # The first tries the backbone out, and the last scores each class in the best epoch.
    assert passes == [False, *[True, False] * 6, False]
    data = trainer.datamodule
    logits = trainer.lightning_module.eval()(data.features, data.graph).detach()
    losses = cross_entropy(logits, data.labels, reduction="none").numpy()
    hits = (logits.argmax(dim=1) == data.labels).numpy()
    logged = run_of(trainer).history.epochs[run_of(trainer).best.epoch]
    assert logged["gap/loss"] == pytest.approx(losses[12:42].mean() - losses[:12].mean(), abs=1e-6)
    assert logged["gap/acc"] == pytest.approx(hits[:12].mean() - hits[12:42].mean(), abs=1e-6)


def test_a_stock_trainer_gives_a_full_run_without_warnings():
    model, data, trainer = SMixup(), loaded(), Trainer(max_epochs=9, accelerator="cpu")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        trainer.fit(model, data)
        (scores,) = trainer.test(model, data, ckpt_path="best")
    assert [str(w.message) for w in caught if issubclass(w.category, UserWarning)] == []

    run = Path(trainer.log_dir)
    assert {path.name for path in (run / "checkpoints").iterdir()} == {"best.ckpt", "last.ckpt"}
    assert {path.stem for path in (run / "figures").iterdir()} == DEFAULT_PICTURES
    events = EventAccumulator(str(run)).Reload()
    assert set(events.Tags()["images"]) == {f"figures/{name}" for name in DEFAULT_PICTURES}
    history = run_of(trainer).history
    for name in (
        "gap/loss",
        "loss/cross_entropy",
        "val/acc",
        "val/macro_f1",
        "s_mixup/inter_nodes",
    ):
        assert {e.step: e.value for e in events.Scalars(name)} == pytest.approx(history.curve(name))
    assert events.Scalars("result/test_acc")[0].value == pytest.approx(scores["test/acc"])
    session = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    settings = parse_session_start_info_plugin_data(session).hparams
    assert (settings["method"].string_value, settings["eta"].number_value) == ("SMixup", model.eta)


def test_auto_runs_under_a_stock_trainer_without_warnings():
    model, data, trainer = Auto(epochs=3), loaded(), Trainer(max_epochs=9, accelerator="cpu")
    with warnings.catch_warnings(action="error", category=UserWarning):
        trainer.fit(model, data)
        trainer.test(model, data, verbose=False)
    assert "test_acc" in run_of(trainer).result


def test_other_loggers_get_every_epoch():
    trainer = fit(Supervised, epochs=4, trainer={"logger": CSVLogger(".")})
    logged = pd.read_csv(Path(trainer.log_dir, "metrics.csv"))["val/loss"].dropna().tolist()
    assert logged == pytest.approx(list(run_of(trainer).history.curve("val/loss").values()))


@pytest.mark.parametrize("method", [NASA, SMixup])
def test_the_optional_pictures_are_drawn_and_change_no_weight(method):
    plain = fit(method, trainer={"logger": False, "default_root_dir": "plain"})
    callbacks = [Embeddings(50), EdgeGradients(2), LossCurves(compare=["plain"])]
    trainer = fit(method, trainer=BARE | {"callbacks": callbacks})
    trainer.test(trainer.lightning_module, trainer.datamodule, verbose=False)
    drawn = {path.stem for path in Path("figures").iterdir()}
    assert drawn == {"embeddings", "edge_gradients", "loss_curves"}
    assert same_weights(trainer.model.state_dict(), plain.model.state_dict())
    gradients = callbacks[1].panels["By distance to the labels"]
    assert gradients["at a labelled node"][6] > gradients["one hop away"][6] > 0


def test_edge_groups_on_a_path():
    path = graph_of([(0, 1), (1, 2), (2, 3)], 4, both_ways=True)
    batch = Batch(None, path, Labels(torch.tensor([0]), torch.tensor([0])))
    groups = edge_groups(batch, torch.tensor([0, 0, 1, -1]))
    lower_ends = {
        name: path.edge_index[:, mask[path.is_edge]].amin(0).tolist()
        for panel in groups.values()
        for name, mask in panel.items()
    }
    assert list(lower_ends.values()) == [[0, 0], [1, 1], [2, 2], [0, 0], [1, 1]]
