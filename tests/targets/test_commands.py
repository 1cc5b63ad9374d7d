"""Tags and numbers go through the same commands as classes."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import METHODS, books, cli, cli_error, fit, loaded, planted, quick, saved, tables
from sklearn.metrics import average_precision_score, r2_score

from graph_reg import NASA, Auto, GraphClassifier, GraphRegError, GraphRegressor, Supervised

NODES, EDGES, GENRES = books(600)
DRAW = np.random.default_rng(0)
KNOWN = NODES.index < 300
MARKS = pd.DataFrame(
    {"crime": GENRES == "crime", "long": NODES.pages > 330, "verse": GENRES == "poetry"}
)
TRUTH = {
    "tags": MARKS.apply(lambda row: "|".join(row.index[row][:: (-1) ** row.name]) or "[]", axis=1),
    "number": 20 + 10 * MARKS.crime + NODES.pages / 50 + DRAW.normal(size=600),
}
DATA = "--data.nodes n.csv --data.edges e.csv --data.label y"
FIT = f"fit {DATA} --trainer.max_epochs 60"
CKPT = "--ckpt_path runs/checkpoints/best.ckpt"


def nodes_of(task, truth=None):
    return NODES[["id", "pages"]].assign(y=(TRUTH[task] if truth is None else truth).where(KNOWN))


@pytest.fixture(params=TRUTH)
def task(request):
    saved("n.csv", nodes_of(request.param)), saved("e.csv", EDGES)
    return request.param


def quality(task, table):
    if task == "tags":
        return average_precision_score(MARKS[~KNOWN], table.filter(like="p_")[~KNOWN])
    return r2_score(TRUTH[task][~KNOWN], table.prediction[~KNOWN])


def test_auto_from_fit_to_new_labels(task, capsys):
    cli(f"inspect {DATA}")
    assert "labels have a correlation of 0." in capsys.readouterr().out
    cli(f"{FIT} --trainer.logger false")
    assert "on the unlabelled nodes: " in capsys.readouterr().out
    found, result = (
        pd.read_csv("runs/predictions.csv"),
        json.loads(Path("runs/result.json").read_text()),
    )
    low, high = result["estimate"]["interval"]
    assert 0.85 < low < quality(task, found) <= high
    assert list(result["baselines"]["val"]) == ["average", "own columns only", "label propagation"]
    page = Path("runs/report.html").read_text()
    if task == "tags":
        assert list(found) == ["id", "prediction", "p_crime", "p_long", "p_verse", "split", "label"]
        assert (
            found.prediction.str.split("|").map(set) == TRUTH[task].str.split("|").map(set)
        ).mean() > 0.9
        assert "Each tag" in page
    else:
        assert list(found) == ["id", "prediction", "low", "high", "split", "label"]
        assert TRUTH[task].between(found.low, found.high)[~KNOWN].mean() == pytest.approx(
            0.9, abs=0.06
        )
        assert page.count("<circle") == 300

    for _ in range(2):
        cli(f"predict {CKPT} --data.nodes {saved('later.csv', NODES[['id', 'pages']])}")
    pd.testing.assert_frame_equal(pd.read_csv("predictions.csv"), found, atol=1e-4)
    cli(
        f"explain {CKPT} --node {NODES.id[NODES.pages[~KNOWN].idxmax()]}"
        + " --class long" * (task == "tags")
    )
    assert "  pages\n" in capsys.readouterr().out
    cli(f"suggest {CKPT} --count 40")
    asked = pd.read_csv("to_label.csv")
    saved("to_label.csv", asked.assign(y=TRUTH[task].set_axis(NODES.id)[asked.id].array))
    cli(f"test {CKPT} --data.label_files to_label.csv")
    assert "40 new to it" in capsys.readouterr().out


@pytest.mark.parametrize("method", ["Supervised", "NASA", "DropEdge"])
def test_a_network_trains_tests_resumes_and_logs(task, method, capsys):
    command = (
        f"{FIT} --model {method} --model.backbone Residual --model.lr 0.03 --model.dropout 0.1"
    )
    if (task, method) in (("number", "NASA"), ("number", "DropEdge")):
        assert f"{method} predicts classes or tags, and the task is number" in cli_error(command)
        return
    cli(command)
    assert "\n  test  " in capsys.readouterr().out
    folder = Path(f"runs/{method}-n/version_0")
    cli(f"predict --ckpt_path {folder}/checkpoints/best.ckpt --output p.parquet")
    assert quality(task, pd.read_parquet("p.parquet")) > 0.8
    assert (folder / "report.html").exists()
    cli(f"fit --ckpt_path {folder}/checkpoints/last.ckpt --trainer.max_epochs 62")


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"Supervised", "NASA", "DropEdge"}))
def test_the_other_methods_refuse_by_name(name):
    with pytest.raises(GraphRegError, match=f"{METHODS[name].func.__name__} predicts classes, and"):
        fit(METHODS[name], planted(y=torch.rand(90, 3).round()))


def test_settings_that_need_classes_are_refused(task):
    assert "class_weight needs classes" in cli_error(f"{FIT} --model.class_weight balanced")
    assert "member SMixup cannot take" in cli_error(f"{FIT} --model.extra_members [SMixup]")
    assert "do not define" in cli_error(f"{FIT} --model Supervised --model.monitor val/acc")


def test_benchmark_and_tune_choose_a_fitting_score(task, capsys):
    cli(f"benchmark {DATA} --trainer.max_epochs 5 --runs 2 --workers 1")
    summary, score = (
        pd.read_csv("runs/benchmark/benchmark.csv"),
        {"tags": "average_precision", "number": "r2"}[task],
    )
    assert summary.method.tolist() == ["Supervised", "NASA" if task == "tags" else "Auto"]
    assert summary[f"test_{score}"].notna().all()
    cli(f"tune --model Supervised {DATA} --trainer.max_epochs 3 --trials 1 --seeds 1")
    assert f"Best val_{score}" in capsys.readouterr().out


def test_from_python(task):
    kind, other = (GraphClassifier, GraphRegressor)[:: 1 if task == "tags" else -1]
    model = kind(Auto(extra_members=["Supervised"]), max_epochs=20, verbose=False)
    model.fit(nodes_of(task), EDGES, "y").save("model.ckpt")
    assert model.score(y=TRUTH[task].mask(KNOWN)) == pytest.approx(
        quality(task, model.predict_table()), abs=1e-5
    )
    assert model.score(nodes_of(task).assign(y=TRUTH[task]), EDGES) == pytest.approx(
        model.score(y=TRUTH[task].mask(KNOWN)), abs=1e-5
    )
    for again in kind.load("model.ckpt"), pickle.loads(pickle.dumps(model)):
        pd.testing.assert_frame_equal(again.predict_table(), model.predict_table())
        pd.testing.assert_frame_equal(
            again.predict_table(nodes_of(task), EDGES), model.predict_table()
        )
    with pytest.raises(GraphRegError, match=f"use {kind.__name__}"):
        other.load("model.ckpt")


def test_scikit_learn_s_x_and_y():
    x = DRAW.normal(size=(200, 3))
    regressor = GraphRegressor(max_epochs=10, verbose=False).fit(x[:150], (10 * x[:150, 0]).round())
    assert regressor.score(x[150:], (10 * x[150:, 0]).round()) > 0.8
    classifier = quick("Auto", max_epochs=10).fit(x[:150], x[:150] > 0)
    assert classifier.score(x[150:], x[150:] > 0) > 0.9
    assert classifier.predict()[0] == np.flatnonzero(x[0] > 0).tolist()


def test_wrong_labels_are_doubted(task):
    wrong = [9, 30, 60]  # Crime novels.
    truth = TRUTH[task].mask(NODES.index.isin(wrong), "verse" if task == "tags" else 5)
    model = (GraphClassifier if task == "tags" else GraphRegressor)(max_epochs=30, verbose=False)
    doubts = model.fit(nodes_of(task, truth), EDGES, "y").suspect_labels()
    assert set(NODES.id[wrong]) <= set(doubts.id.head(9))


def test_a_heavy_tail_is_predicted_in_its_orders_of_magnitude(capsys):
    truth = np.exp(TRUTH["number"] / 2 - 10)
    truth[3] *= 1e4
    table = GraphRegressor(max_epochs=30).fit(nodes_of("number", truth), EDGES, "y").predict_table()
    assert "logarithmic scale" in capsys.readouterr().out
    assert r2_score(np.log(truth[~KNOWN]), np.log(table.prediction[~KNOWN])) > 0.85


@pytest.mark.parametrize("has_x", [True, False])
@pytest.mark.parametrize("kind", [GraphClassifier, GraphRegressor])
def test_a_pyg_graph(kind, has_x):
    graph = planted(300, train_mask=None, val_mask=None, test_mask=None)
    truth = torch.stack([graph.y == 0, graph.y < 2], dim=1).float()
    truth = truth if kind is GraphClassifier else 100.5 + truth.sum(dim=1)
    graph.y, graph.num_nodes = truth.index_fill(0, torch.arange(150, 300), torch.nan), 300
    graph.x = graph.x if has_x else None
    model = kind(max_epochs=30, verbose=False).fit(graph)
    assert model.score(y=truth.index_fill(0, torch.arange(150), torch.nan).numpy()) > 0.8
    del graph.y
    again, first = (model.predict_table(*given).drop(columns="split") for given in ([graph], []))
    pd.testing.assert_frame_equal(again, first)


def test_a_trained_module_answers_in_the_user_s_units():
    graph = planted(y=1000.5 + 10 * planted().y)
    model = fit(Supervised, loaded(graph, batch_size=60), epochs=30).model.eval()
    assert r2_score(graph.y, model(graph.x, graph.edge_index).detach()) > 0.5


def test_nasa_s_loss_for_tags_is_the_sum_of_two_class_losses():
    data = tables(nodes_of("tags"), EDGES, "y")
    of_tags, of_two, logits = NASA(alignment=0), NASA(alignment=0), torch.randn(600, 3)
    of_tags.adapt_to(data), of_two.build(1, 2)
    batch = data.training_batch()
    two = [of_two.neighbor_loss(torch.stack([0 * each, each], dim=1), batch) for each in logits.T]
    assert of_tags.neighbor_loss(logits, batch) == pytest.approx(float(sum(two)), rel=1e-4)
