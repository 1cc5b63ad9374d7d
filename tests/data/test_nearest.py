"""Nearest neighbours by the index, against the exact search."""

import numpy as np
import pytest
import scipy.sparse
from helpers import books, cli, quick, saved
from sklearn.metrics import pairwise_distances

from graph_reg import GraphClassifier, GraphRegError
from graph_reg.data import nearest, table_scaler
from graph_reg.data.nearest import Nearest


@pytest.fixture(autouse=True)
def few_exact_rows(monkeypatch):
    for module in nearest, table_scaler:
        monkeypatch.setattr(module, "MAX_EXACT_ROWS", 50)


def points_of(kind):
    draw = np.random.default_rng(0)
    if kind == "numbers":
        return draw.normal(size=(600, 5)).astype("float32")
    if kind == "embeddings":
        return (draw.normal(size=(600, 6)) @ draw.normal(size=(6, 500))).astype("float32")
    if kind == "repeats":
        return scipy.sparse.csr_array(np.eye(4, dtype="float32")[draw.integers(4, size=600)])
    topical = np.arange(3000) // 100 == np.arange(600)[:, None] % 30
    return scipy.sparse.csr_array(
        (draw.random(topical.shape) < 0.001 + 0.2 * topical) * np.float32(1)
    )


@pytest.mark.parametrize("kind", ["numbers", "embeddings", "words", "repeats"])
def test_the_index_finds_nearly_all_and_repeats(kind):
    points = points_of(kind)
    found = Nearest.of(points, 10).rows.numpy()
    metric = "cosine" if scipy.sparse.issparse(points) else "euclidean"
    distances = pairwise_distances(points, metric=metric) + np.diag(np.full(600, np.inf))
    last = np.sort(distances, axis=1)[:, [9]]
    assert (np.take_along_axis(distances, found, axis=1) <= last + 1e-4).mean() > 0.9
    assert all(len({*row} - {number}) == 10 for number, row in enumerate(found))
    assert (Nearest.of(points, 10).rows.numpy() == found).all()


def test_a_model_searches_again_only_if_the_rows_have_changed(monkeypatch):
    nodes = books()[0]
    model = quick("NASA").fit(saved("nodes.csv", nodes), label="genre")
    model.save("model.ckpt")
    searches, search = [], nearest._nearest_by_index
    monkeypatch.setattr(nearest, "_nearest_by_index", lambda *a: searches.append(1) or search(*a))
    cli("predict --ckpt_path model.ckpt")
    assert not searches
    loaded = GraphClassifier.load("model.ckpt")
    assert (loaded.predict(nodes[::-1])[::-1] == model.predict()).mean() > 0.95
    assert searches == [1]


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(nearest, "MAX_ROWS", 100)
    with pytest.raises(GraphRegError, match="limited to 100 nodes"):
        Nearest.of(points_of("numbers"), 10)
