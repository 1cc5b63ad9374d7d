"""Three lines in a notebook."""

import gc
import os
import pickle
import random
import signal
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import METHODS, cli, planted
from lightning import Trainer
from make_library import write_library
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV

from graph_reg import NASA, Auto, GraphClassifier, GraphRegError


def quick(*method, **settings):
    return GraphClassifier(*method, **{"max_epochs": 30, "verbose": False} | settings)


@pytest.fixture
def library():
    genres = np.array(list(write_library(Path()).values()))
    return pd.read_csv("nodes.csv"), pd.read_csv("edges.csv"), genres


@pytest.mark.parametrize("method", ["Auto", "LabelPropagation", NASA, NASA(alpha=1.0)])
def test_fit_predict_save_and_load(library, method):
    nodes, edges, genres = library
    files = set(Path().rglob("*"))
    states = torch.get_rng_state(), np.random.get_state()[1], random.getstate()  # noqa: NPY002
    model = quick(method).fit(nodes[::-1], edges, label="genre")
    assert (model.predict() == genres[::-1]).mean() > 0.6
    likeliest, given = model.classes_[model.predict_proba().argmax(axis=1)], nodes.genre[::-1]
    assert np.array_equal(model.predict(), given.where(given.notna(), likeliest))
    assert np.allclose(model.predict_proba(nodes, edges)[::-1], model.predict_proba(), atol=0.01)
    assert set(Path().rglob("*")) == files

    model.save("model.ckpt")
    loaded = GraphClassifier.load("model.ckpt")
    pd.testing.assert_frame_equal(loaded.predict_table(), model.predict_table())
    assert np.array_equal(loaded.predict_proba(nodes, edges), model.predict_proba(nodes, edges))
    assert (list(loaded.classes_), loaded.result_) == (list(model.classes_), model.result_)
    assert torch.get_rng_state().equal(states[0])
    assert np.array_equal(np.random.get_state()[1], states[1])  # noqa: NPY002
    assert random.getstate() == states[2]
    again = clone(model).fit(nodes[::-1], edges, label="genre")
    assert np.array_equal(again.predict_proba(), model.predict_proba())


def test_checkpoints_pass_between_python_and_the_command_line(library):
    nodes, edges, _ = library
    model = quick().fit(nodes, edges, label="genre")
    model.save("model.ckpt")
    cli("predict --ckpt_path model.ckpt --data.nodes nodes.csv --data.edges edges.csv")
    assert pd.read_csv("predictions.csv").prediction.tolist() == list(model.predict())
    data = "--data.nodes nodes.csv --data.edges edges.csv --data.label genre"
    cli(f"fit {data} --trainer.max_epochs 5 --trainer.logger false")
    found = GraphClassifier.load("runs/checkpoints/best.ckpt").predict()
    assert pd.read_csv("runs/predictions.csv").prediction.tolist() == list(found)


def test_a_networkx_graph(capsys):
    graph = nx.karate_club_graph()
    clubs = [graph.nodes[node]["club"] for node in graph]
    for node in range(4, 30):
        del graph.nodes[node]["club"]
    model = quick(verbose=True).fit(graph, label="club")
    assert (model.predict() == clubs).mean() > 0.85
    assert "Too few labels" in capsys.readouterr().out


@pytest.mark.parametrize("method", ["Auto", "NASA"])
@pytest.mark.parametrize("has_x", [True, False])
@pytest.mark.parametrize("has_masks", [True, False])
def test_a_pyg_graph_whose_hidden_labels_are_not_read(method, has_x, has_masks):
    truth, graph = 2 * planted().y, planted()
    graph.y = truth.where(~graph.test_mask, 0 if has_masks else -1)
    for name in ["x"] * (not has_x) + ["train_mask", "val_mask", "test_mask"] * (not has_masks):
        del graph[name]
    graph.num_nodes = 90
    model = quick(method, max_epochs=60).fit(graph)
    assert (model.predict() == truth.numpy())[42:].mean() > 0.8
    assert model.classes_.tolist() == [0, 2, 4]
    del graph.y
    assert np.array_equal(model.predict(graph), model.predict())


def test_nodes_that_cannot_have_the_label_keep_their_rows(library):
    nodes, edges, _ = library
    shelves = pd.DataFrame({"id": ["s1", "s2"], "height": [3, 4]})
    found = quick("LabelPropagation").fit([shelves, nodes], edges, "genre").predict()
    assert (len(found), list(found[:2])) == (602, [None, None])


def test_misuse_is_named(library):
    nodes, edges, _ = library
    with pytest.raises(GraphRegError, match="call fit first"):
        quick().predict()
    with pytest.raises(GraphRegError, match="brings its own edges"):
        quick().fit(planted(), edges)
    with pytest.raises(GraphRegError, match="trained on tables"):
        quick("LabelPropagation").fit(nodes, edges, "genre").predict(planted())


@pytest.mark.parametrize(
    "method", [NASA(alpha=1.0, backbone="APPNP"), Auto(members=["columns", "trees"], folds=3)]
)
def test_a_loaded_model_fits_as_the_saved_one_does(library, method):
    nodes, edges, genres = library
    model = quick(method, seed=3, max_epochs=12).fit(nodes, edges, "genre")
    model.save("model.ckpt")
    loaded = GraphClassifier.load("model.ckpt").set_params(verbose=False)
    # With more labels, the default weight decay is another.
    more = nodes.assign(genre=np.where(nodes.index < 400, genres, None))
    for each in model, loaded:
        each.fit(more, edges, "genre")
    assert loaded.result_["model"] == model.result_["model"]
    assert np.array_equal(loaded.predict_proba(), model.predict_proba())


def test_a_run_s_optimizer_is_kept_for_a_new_fit(library):
    data = "--data.nodes nodes.csv --data.edges edges.csv --data.label genre"
    short = "--trainer.max_epochs 6 --trainer.logger false"
    cli(f"fit --model NASA --optimizer SGD --optimizer.lr 0.3 {data} {short}")
    model = GraphClassifier.load("runs/checkpoints/best.ckpt").fit(*library[:2], "genre")
    assert model.result_["optimizer"]["class_path"].endswith("SGD")
    assert (model.result_["epochs"], model.result_["model"]["lr"]) == (6, 0.3)


@pytest.mark.parametrize("method", [Auto, *METHODS.values()], ids=["Auto", *METHODS])
def test_a_fitted_model_pickles(library, method):
    nodes, edges, _ = library
    model = quick(method(), max_epochs=6).fit(nodes, edges, "genre")
    again = pickle.loads(pickle.dumps(model))
    assert np.array_equal(again.predict_proba(nodes, edges), model.predict_proba(nodes, edges))
    assert again.suggest().equals(model.suggest())


@pytest.mark.parametrize("method", ["Auto", "NASA"])
def test_no_trainer_outlives_fit_or_is_made_to_predict(library, method, monkeypatch):
    nodes, edges, _ = library
    trainers, init = weakref.WeakSet(), Trainer.__init__
    monkeypatch.setattr(Trainer, "__init__", lambda t, **kw: trainers.add(t) or init(t, **kw))
    model = quick(method, max_epochs=3).fit(nodes, edges, "genre")
    monkeypatch.setattr(Trainer, "__init__", None)
    gc.collect()
    assert len(trainers) == 0
    assert len(model.predict(nodes, edges)) == 600


@pytest.mark.parametrize("method", ["Auto", NASA(backbone="GAT")])
def test_threads_get_their_own_rows(library, method):
    nodes, edges, _ = library
    model = quick(method, max_epochs=5).fit(nodes, edges, "genre")
    tables = [nodes.sample(frac=1, random_state=seed) for seed in range(4)]
    expected = [model.predict_proba(table, edges) for table in tables]
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda table: model.predict_proba(table, edges), tables * 3))
    assert np.array_equal(found, expected * 3)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("hook", ["try_out", "losses"])
def test_ctrl_c_interrupts_and_can_do_so_again(hook):
    interrupted = type(
        "Interrupted", (NASA,), {hook: lambda *_: signal.raise_signal(signal.SIGINT)}
    )
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            quick(interrupted).fit(planted())
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("method", ["NASA", NASA, NASA(temperature=0.5, backbone="APPNP")])
def test_the_method_s_settings_are_parameters(method):
    model = quick(method, max_epochs=3)
    before = model.get_params()
    changed = clone(model.set_params(method__alpha=1.0, seed=2))
    assert {n for n, v in changed.get_params().items() if v != before[n]} == {
        "method",
        "method__alpha",
        "seed",
    }
    assert changed.fit(planted()).result_["model"]["alpha"] == 1
    assert getattr(method, "alpha", 0.5) == 0.5
    with pytest.raises(GraphRegError, match="NASA has no setting alhpa"):
        model.set_params(method__alhpa=1)


def test_score_is_the_accuracy_on_given_or_on_unseen_labels(library):
    nodes, edges, genres = library
    model = quick("LabelPropagation").fit(nodes, edges, "genre")
    hits = model.classes_[model.predict_proba().argmax(axis=1)] == genres
    assert model.score(y=genres) == pytest.approx(hits.mean())
    assert model.score(nodes, edges, genres, np.arange(600) < 9) == pytest.approx(hits[:9].mean())
    assert model.score(nodes.assign(genre=genres), edges) == pytest.approx(hits[60:].mean())
    with pytest.raises(GraphRegError, match="no labelled test node"):
        model.score()
    with pytest.raises(GraphRegError, match="y must have 600 labels"):
        model.score(y=genres[:5])


@pytest.mark.parametrize("as_table", [pd.DataFrame, np.asarray])
def test_scikit_learn_can_search_it(as_table):
    y = np.arange(90) % 3
    x = as_table(np.random.default_rng(0).normal(size=(90, 4)) + 4 * np.eye(4)[y])
    model = quick("Supervised")
    assert is_classifier(model)
    grid = {"method__lr": [1e-9, 0.05]}
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(x, y)
    assert (search.best_params_, search.best_score_ > 0.9) == ({"method__lr": 0.05}, True)


class FixesAlpha(NASA):
    def __init__(self, **kwargs):
        super().__init__(alpha=2.0, **kwargs)


class PrefersAlpha(NASA):
    def __init__(self, **settings):
        super().__init__(**{"alpha": 2.0, **settings})


@pytest.mark.parametrize("kind", [FixesAlpha, PrefersAlpha])
def test_a_subclass_keeps_its_settings_however_it_passes_them_on(kind):
    quick(kind(hidden_channels=5), max_epochs=3).fit(planted()).save("model.ckpt")
    method = GraphClassifier.load("model.ckpt").set_params(method__lr=0.5).method
    assert (method.alpha, method.recipe.hidden_channels, method.lr) == (2, 5, 0.5)
