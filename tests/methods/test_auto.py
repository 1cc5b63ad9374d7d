"""Auto: no label is wasted, none leaks, and the blend follows the graph."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from entropy import MinEntropy
from helpers import BARE, cli, cli_error, fit, loaded, planted
from lightning import Trainer
from lightning.pytorch.callbacks import EarlyStopping
from make_library import write_library
from torch.testing import assert_close

from graph_reg import NASA, Auto, GraphDataModule, GraphRegError, Split, train
from graph_reg.ensemble import MEMBERS, Member, Task, members_for, networks
from graph_reg.ensemble.fitting import Fold, cross_validate
from graph_reg.experiments import Suite, benchmark
from graph_reg.graph import Labels

DATA = "--data.nodes nodes.csv --data.edges edges.csv --data.label genre"
RUN = Path("runs/Auto-nodes/version_0")


def auto(data=None, epochs=20, **settings):
    return fit(Auto, data, epochs=epochs, **settings)


def predicted(trainer):
    return trainer.predict(trainer.model, trainer.datamodule)[0]


def weights(trainer):
    return {row["member"]: row["weight"] for row in trainer.model.findings["members"]}


def test_it_is_the_default_for_tables_and_its_checkpoint_serves_a_later_export(capsys):
    genres = pd.Series(write_library(Path()))
    cli(f"fit {DATA} --trainer.max_epochs 40")
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("60 train, 0 validation, 0 test", "weight", "interval"))
    result = json.loads((RUN / "result.json").read_text())
    found = pd.read_csv(RUN / "predictions.csv", index_col="id")
    low, high = result["estimate"]["interval"]
    assert 0.7 < low < (found.prediction == genres)[found.split == "none"].mean() < high
    assert (result["epochs"], len(result["members"])) == (40, len(members_for("classes")))
    assert sum(row["weight"] for row in result["members"]) == pytest.approx(1, abs=1e-3)
    assert torch.load(RUN / "checkpoints/best.ckpt", weights_only=True)["ensemble"]

    nodes = pd.read_csv("nodes.csv").drop(columns="genre")[::-1]
    nodes.to_csv("later.csv", index=False)
    predict = f"predict --ckpt_path {RUN}/checkpoints/best.ckpt --data.nodes later.csv"
    cli(predict)
    again = pd.read_csv("predictions.csv", index_col="id").loc[found.index]
    pd.testing.assert_frame_equal(again.filter(like="p_"), found.filter(like="p_"), atol=0.01)
    pd.concat([nodes, pd.DataFrame({"id": ["new"]})]).to_csv("later.csv", index=False)
    links = "".join(f"new,{book},2\n" for book in found.p_fantasy.nlargest(5).index)
    Path("more.csv").write_text(Path("edges.csv").read_text() + links)
    cli(f"{predict} --data.edges more.csv")
    assert pd.read_csv("predictions.csv", index_col="id").prediction["new"] == "fantasy"


def test_a_test_share_that_the_user_asks_for_is_held_out_and_scored(capsys):
    write_library(Path())
    cli(f"fit {DATA} --data.test_fraction 0.25 --trainer.max_epochs 5")
    assert "On the test nodes" in capsys.readouterr().out
    assert "test_acc" in json.loads((RUN / "result.json").read_text())
    assert "alpha" in cli_error(f"fit {DATA} --model.alpha 1")


def test_test_labels_are_never_read_and_a_seed_repeats():
    scrambled = planted()
    scrambled.y[42:] = torch.randint(3, (48,))
    first, second = auto(), auto(scrambled)
    assert predicted(first).equal(predicted(second))
    assert first.model.findings["estimate"] == second.model.findings["estimate"]
    assert not predicted(first).equal(predicted(auto(seed=1)))
    with pytest.raises(GraphRegError, match="has trained on the validation labels"):
        first.validate(first.model, first.datamodule)


@pytest.mark.parametrize("name", members_for("classes"))
def test_a_node_s_own_label_does_not_reach_its_out_of_fold_prediction(name):
    data = loaded()
    task, labels, folds = Task.of(data, 10), data.seen_labels, torch.arange(42) % 5
    flipped = Labels(labels.nodes, labels.classes.where(folds > 0, 2 - labels.classes))
    pairs = [Fold(labels.nodes[folds != n], labels.nodes[folds == n]) for n in range(5)]
    first, second = (
        cross_validate(MEMBERS[name](), task, each, pairs, 0).out_of_fold
        for each in (labels, flipped)
    )
    assert_close(first[folds == 0], second[folds == 0])
    assert not first[folds > 0].allclose(second[folds > 0])


@pytest.mark.parametrize("name", [n for n, kind in MEMBERS.items() if "number" in kind.tasks])
def test_nor_does_its_own_number(name):
    data = loaded(planted(y=planted().y + torch.rand(90)))
    task, labels, folds = Task.of(data, 10), data.seen_labels, torch.arange(42) % 5
    changed = replace(labels, values=labels.values + (folds == 0)[:, None])
    pairs = [Fold(labels.nodes[folds != n], labels.nodes[folds == n]) for n in range(5)]
    first, second = (
        cross_validate(MEMBERS[name](), task, each, pairs, 0).out_of_fold
        for each in (labels, changed)
    )
    assert_close(first[folds == 0], second[folds == 0])
    assert not first[folds > 0].allclose(second[folds > 0])


def test_shuffled_labels_score_at_chance():
    graph = planted(600)
    graph.y = graph.y[torch.randperm(600)]
    model, data = Auto(epochs=30), loaded(graph)
    predictor = train(model, data, Split(range(300)))
    hits = predictor.predict(data.evaluation_batch()).argmax(dim=1) == graph.y
    found = model.findings
    for score in hits[300:].float().mean(), *(row["acc"] for row in found["members"]):
        assert score < 0.42
    assert found["estimate"]["interval"][0] < 1 / 3 < found["estimate"]["interval"][1]


def test_the_weights_go_to_the_members_that_suit_the_graph():
    graph, everyone = planted(300), {"train_mask": torch.arange(300) < 200}
    everyone |= {"val_mask": None, "test_mask": None}
    settings = {"members": ["columns", "propagation"]}
    noisy_edges = planted(300, edge_index=torch.randint(300, graph.edge_index.shape), **everyone)
    assert weights(auto(noisy_edges, **settings))["own columns only"] > 0.9
    noisy_columns = planted(300, x=torch.rand(300, 5), **everyone)
    assert weights(auto(noisy_columns, **settings))["label propagation"] > 0.9


class FirstClass(Member):
    def logits(self, task, labels, state, nodes):
        return torch.eye(task.num_classes)[0].expand(len(nodes), -1)


def test_a_user_s_methods_and_members_join_and_are_stored():
    extra = [
        MinEntropy,
        NASA(alpha=1.0),
        {"Supervised": {"backbone": "Residual"}},
        "LabelPropagation",
    ]
    trainer = auto(members=["columns"], extra_members=extra, epochs=5, trainer={"logger": False})
    assert list(weights(trainer))[1:] == ["MinEntropy", "NASA", "Supervised", "LabelPropagation"]
    reloaded = Auto.load_from_checkpoint("checkpoints/best.ckpt")
    assert Trainer(**BARE).predict(reloaded, loaded())[0].equal(predicted(trainer))
    assert weights(auto(members=["columns", FirstClass]))["FirstClass"] < 0.1


def test_on_another_graph_the_members_that_read_labels_step_aside():
    model, other = auto(epochs=40).model, planted(120, seed=1)
    masks = dict.fromkeys(["y", "train_mask", "val_mask", "test_mask"])
    data = GraphDataModule(dataset=planted(120, seed=1, **masks))
    (probabilities,) = Trainer(**BARE).predict(model, data)
    assert (probabilities.argmax(dim=1) == other.y).float().mean() > 0.9
    assert_close(model(other.x, other.edge_index).softmax(dim=1), probabilities, atol=1e-4, rtol=0)
    with pytest.raises(GraphRegError, match="this data lacks those nodes"):
        Trainer(**BARE).predict(auto(members=["propagation"]).model, data)


@pytest.mark.parametrize("edges_help", [False, True])
def test_a_network_stops_early_unless_it_adds_to_the_others(edges_help, monkeypatch):
    graph, steps, loss = planted(600), [], MEMBERS["gcn"].loss
    if not edges_help:
        graph.x, graph.edge_index = torch.eye(3)[graph.y], torch.randint(600, (2, 9000))
    monkeypatch.setattr(MEMBERS["gcn"], "loss", lambda *each: steps.append(0) or loss(*each))
    model = Auto(members=["gcn", "columns"])
    train(model, loaded(graph), Split(range(300)))
    assert len(steps) == (100 if edges_help else 25)
    assert ("GCN: stopped early" in str(model.findings["notes"])) != edges_help
    assert [row["member"] for row in model.findings["members"]][1] == "own columns only"


def test_members_that_do_not_fit_are_batched_or_left_out_and_it_says_so(monkeypatch):
    monkeypatch.setattr(networks, "STEP_NODES", 60)
    monkeypatch.setattr("graph_reg.ensemble.fitting.free_bytes", lambda device: 45_000)
    trainer = auto()
    notes = "\n".join(trainer.model.findings["notes"])
    assert "regularized GCN: each step took at most 60 nodes" in notes
    assert "residual network: left out, as it needs" in notes
    assert "residual network" not in weights(trainer)
    assert (predicted(trainer).argmax(dim=1) == planted().y).float().mean() > 0.9


@pytest.mark.parametrize(
    "changes",
    [
        {"edge_index": None},
        {"x": torch.zeros(90, 4)},
        {"x": torch.ones(90, 1)},
        {"edge_weight": torch.arange(planted().num_edges) % 3},
        {"y": torch.cat([torch.arange(89) % 3, torch.tensor([5])])},
        {"y": torch.arange(90) % 2},
        {"train_mask": torch.arange(90) < 3, "val_mask": None},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_awkward_graphs_give_probabilities(changes):
    assert_close(predicted(auto(planted(**changes), epochs=3)).sum(dim=1), torch.ones(90))


def test_with_one_label_a_class_it_gives_no_estimate():
    trainer = auto(planted(train_mask=torch.arange(90) < 3, val_mask=None), epochs=60)
    assert trainer.model.findings["estimate"] is None
    assert (predicted(trainer).argmax(dim=1) == planted().y).float().mean() > 0.6


def test_class_weights_multiply_the_probabilities():
    plain = predicted(auto(epochs=3, adaptive=False))
    weighted = predicted(auto(epochs=3, class_weight={2: 10}))
    expected = plain * torch.tensor([1, 1, 10])
    assert_close(weighted, expected / expected.sum(dim=1, keepdim=True))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"members": ["os.system"]}, "cannot be a member"),
        ({"members": ["GCNLPA"]}, "cannot be a member"),
        ({"members": []}, "members is empty"),
        ({"trainer": BARE | {"callbacks": [EarlyStopping("val/loss")]}}, "EarlyStopping cannot"),
        ({"trainer": BARE | {"max_time": "00:00:01:00"}}, "Timer cannot"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(GraphRegError, match=message):
        auto(**settings)


def test_it_runs_in_a_benchmark():
    suite = Suite(["Supervised", "Auto"], {"toy": planted()}, runs=1, metric="roc_auc")
    suite.settings = {"trainer.max_epochs": 10}
    scores = benchmark(suite, workers=1).summary
    assert np.all(scores[["val_roc_auc", "test_roc_auc"]] > 0.8)


@pytest.mark.parametrize(("columns", "epochs"), [(3, 50), (60, 25)])
def test_a_deep_network_gets_longer_to_show_its_use(columns, epochs, monkeypatch):
    graph, steps, loss = planted(600), [], MEMBERS["residual"].loss
    graph.x = torch.eye(3)[graph.y].repeat(1, columns // 3)

    def unlearning(*arguments):
        steps.append(0)
        return 0 * loss(*arguments)

    monkeypatch.setattr(MEMBERS["residual"], "loss", unlearning)
    train(Auto(members=["residual", "columns"]), loaded(graph), Split(range(300)))
    assert len(steps) == epochs
