"""Training without validation labels, rare classes, and the simple baselines beside a run."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import BARE, METHODS, KillAt, Killed, cli, fit, loaded, planted, same_weights
from lightning.pytorch.callbacks import EarlyStopping
from make_library import write_library
from sklearn import metrics
from torch.testing import assert_close

from graph_reg import NASA, GraphRegError, Supervised, TableDataModule
from graph_reg.callbacks import RunCheckpoints
from graph_reg.callbacks.keeper import run_of
from graph_reg.experiments import Suite, benchmark
from graph_reg.graph.scaling import Scaler
from graph_reg.metrics.scores import class_scores

STORED = {"logger": False}
WITH_WEIGHTS = {name: each for name, each in METHODS.items() if name != "LabelPropagation"}


def result():
    return json.loads(next(Path().rglob("result.json")).read_text())


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_without_validation_labels_the_last_epoch_is_kept(method):
    trainer = fit(method, planted(val_mask=None), epochs=40, trainer=STORED)
    assert trainer.test(trainer.model, trainer.datamodule, "best")[0]["test/acc"] > 0.8
    best, last = (torch.load(f"checkpoints/{name}.ckpt")["state_dict"] for name in ("best", "last"))
    assert same_weights(best, last)
    assert result()["best_epoch"] is None
    assert "val_acc" not in result()


def test_a_run_without_validation_resumes_exactly():
    graph = planted(val_mask=None)
    with pytest.raises(Killed):
        fit(NASA, graph, trainer=STORED | {"callbacks": [KillAt(5), RunCheckpoints(0)]})
    resumed = fit(NASA, graph, ckpt_path="checkpoints/last.ckpt")
    assert same_weights(resumed.model.state_dict(), fit(NASA, graph).model.state_dict())


def test_a_table_can_spend_every_label_on_training(capsys):
    write_library(Path())
    data = "--data.nodes nodes.csv --data.edges edges.csv --data.label genre"
    shares = "--data.val_fraction 0 --data.test_fraction 0"
    cli(f"fit --model NASA {data} {shares} --trainer.max_epochs 3")
    shown = capsys.readouterr()
    assert "60 train, 0 validation, 0 test" in shown.out
    assert "there is no score" in shown.out
    assert "warning" not in shown.err


def test_the_default_weight_decay_follows_the_labels_and_is_recorded():
    def decay(labels, **settings):
        graph = planted(300, train_mask=torch.arange(300) < labels, val_mask=None, test_mask=None)
        trainer = fit(Supervised, graph, epochs=1, **settings)
        used = trainer.optimizers[0].param_groups[0]["weight_decay"]
        assert used == trainer.model.settings["weight_decay"]
        return used

    assert [decay(12), decay(60), decay(240), decay(240, weight_decay=0)] == [2e-3, 2e-3, 7.6e-4, 0]


def test_rare_words_weigh_more_and_other_numbers_do_not():
    x = torch.zeros(9, 5)
    x[:, 0], x[0, 1] = 1, 1
    row = Scaler.of_units(x).transform(x).to_dense()[0]
    assert row[1] / row[0] == pytest.approx(1 + np.log(10 / 2))
    x[1, 0] = 0.7
    row = Scaler.of_units(x).transform(x).to_dense()[0]
    assert row[0] == row[1]


def test_features_from_the_edges_show_communities_and_degrees():
    graph = planted(300)
    edges = pd.DataFrame(graph.edge_index.T, columns=["source", "target"])
    data = TableDataModule(pd.DataFrame({"id": range(300), "y": graph.y}), edges, "y")
    data.setup()
    x = data.features.to_dense()
    assert np.corrcoef(x[:, -2], data.graph.degrees.log())[0, 1] > 0.999
    alike, same = x[:, :3] @ x[:, :3].T, graph.y[:, None] == graph.y
    assert alike[same].mean() > 0 > alike[~same].mean()
    assert data.num_own_features == 0


@pytest.mark.parametrize("num_classes", [2, 4])
def test_class_scores_agree_with_scikit_learn(num_classes):
    classes = (torch.arange(60) % 7).clamp(max=num_classes - 1)
    logits = torch.randn(60, num_classes) + torch.eye(num_classes)[classes]
    found = class_scores("val", logits, classes, "abcd"[:num_classes])
    truth, probabilities = np.eye(num_classes)[classes], logits.softmax(dim=1)
    ranked = slice(1 if num_classes == 2 else None)
    expected = {
        "val/roc_auc": metrics.roc_auc_score(truth, probabilities),
        "val/average_precision": metrics.average_precision_score(
            truth[:, ranked], probabilities[:, ranked]
        ),
        "val/precision/b": metrics.precision_score(classes == 1, logits.argmax(1) == 1),
        "val/recall/b": metrics.recall_score(classes == 1, logits.argmax(1) == 1),
    }
    assert {name: float(found[name]) for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("monitor", ["val/roc_auc", "val/average_precision", "val/recall/2"])
def test_a_class_score_chooses_the_epoch_or_stops_the_run(monitor):
    trainer = fit(Supervised, monitor=monitor)
    curve = run_of(trainer).history.curve(monitor)
    assert curve[run_of(trainer).best.epoch] == max(curve.values())
    stopping = {"callbacks": [EarlyStopping(monitor, mode="max", patience=2)]}
    assert fit(Supervised, epochs=99, trainer=BARE | stopping).current_epoch < 99


@pytest.mark.parametrize(
    ("graph", "settings", "message"),
    [
        (planted(), {"monitor": "val/recall/7"}, "classes 0, 1, 2 do not define"),
        (planted(), {"monitor": "val/auc"}, "roc_auc"),
        (planted(val_mask=None), {"monitor": "val/acc"}, "no label validates"),
        (planted(), {"class_weight": {"fraud": 2}}, "choose among 0, 1, 2"),
        (planted(), {"class_weight": {1: -2}}, "above 0"),
    ],
)
def test_settings_that_the_labels_cannot_serve_are_refused(graph, settings, message):
    with pytest.raises(GraphRegError, match=message):
        fit(Supervised, graph, **settings)


@pytest.mark.parametrize("method", WITH_WEIGHTS.values(), ids=WITH_WEIGHTS)
def test_a_class_weight_raises_its_class_in_every_method(method):
    def share(**settings):
        trainer = fit(method, planted(val_mask=None), epochs=12, **settings)
        return trainer.predict(trainer.model, trainer.datamodule)[0][:, 2].mean()

    assert share(class_weight={2: 30}) > share()


def test_balanced_weights_give_each_class_the_same_share_of_the_loss():
    graph = planted(y=(torch.arange(90) % 4 == 0).long())
    labels = fit(
        Supervised, loaded(graph), epochs=1, class_weight="balanced"
    ).datamodule.train_labels
    assert_close(labels.class_weights, torch.tensor([12 / 2 / 9, 12 / 2 / 3]))


def test_a_benchmark_shows_one_class_s_recall():
    settings = {"trainer.max_epochs": 20}
    suite = Suite(["NASA"], {"toy": planted()}, runs=1, metric="recall/1", settings=settings)
    report = benchmark(suite, workers=1)
    assert "recall of 1" in report.table()
    assert report.summary.test_recall_1[0] > 0.5


def test_a_fit_says_when_a_baseline_wins_and_a_class_is_never_predicted(capsys):
    draw = np.random.default_rng(0)
    nodes = pd.DataFrame({"id": range(1200), "views": draw.normal(size=1200)})
    nodes.assign(kind=np.where(nodes.views > 1.5, "star", "plain")).to_csv("n.csv", index=False)
    pd.DataFrame(draw.integers(1200, size=(24000, 2))).to_csv("e.csv", index=False, header=False)
    data = "--data.nodes n.csv --data.edges e.csv --data.label kind"
    cli(f"fit --model Supervised {data} --trainer.max_epochs 40 --trainer.logger false")
    shown = capsys.readouterr().out
    assert "A simple baseline wins: own columns only has 100.0% ROC AUC" in shown
    assert "never predicts the class(es) star" in shown
    baselines = result()["baselines"]["test"]
    assert list(baselines) == ["majority class", "own columns only", "label propagation"]
    assert baselines["majority class"]["acc"] == result()["test_acc"]
    assert result()["test_recall_star"] == 0
