"""Three lines in a notebook."""

import random
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import cli, planted
from make_library import write_library
from sklearn.base import clone

from graph_reg import NASA, GraphClassifier, GraphRegError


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
    assert np.array_equal(model.classes_[model.predict_proba().argmax(axis=1)], model.predict())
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
    assert "label propagation" in capsys.readouterr().out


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
