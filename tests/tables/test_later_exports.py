"""What a checkpoint knows does not hang on the order of files, or on files that have changed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import books, cli, quick, saved

from graph_reg import GraphRegError

NODES, EDGES, GENRES = books(240)
IS_CRIME = EDGES.source.isin(NODES.id[::3])
LISTS = [EDGES[IS_CRIME], EDGES[~IS_CRIME]]
DATA = "--data.nodes n.csv --data.edges e.csv --data.label genre --data.label_files labels.csv"
FIT = f"fit {DATA} --trainer.logger false"
PREDICT = "predict --ckpt_path runs/checkpoints/best.ckpt"


def test_edge_lists_are_known_by_their_names_or_by_their_edges():
    files = list(map(saved, ["a.csv", "b.csv"], LISTS))
    renamed = list(map(saved, ["y.csv", "x.csv"], LISTS))
    for trained in files, LISTS:
        model = quick("Supervised").fit(NODES, trained, "genre")
        for later in files, renamed, LISTS:
            assert np.allclose(model.predict_proba(NODES, later[::-1]), model.predict_proba())


def test_other_edge_lists_under_other_names_are_refused():
    model = quick("Supervised").fit(NODES, list(map(saved, ["a.csv", "b.csv"], LISTS)), "genre")
    edges = books(240, seed=1)[1]
    others = [edges[:300], edges[300:]]
    with pytest.raises(GraphRegError, match="name the files as they were named then: a, b"):
        model.predict(NODES, list(map(saved, ["x.csv", "y.csv"], others)))
    by_name = model.predict_proba(NODES, list(map(saved, ["b.csv", "a.csv"], others[::-1])))
    assert np.allclose(model.predict_proba(NODES, others), by_name)


@pytest.fixture
def trained_on_a_label_file():
    saved("labels.csv", NODES[["id", "genre"]].dropna())
    saved("n.csv", NODES[["id", "pages"]]), saved("e.csv", EDGES)
    cli(f"{FIT} --model LabelPropagation")
    cli(PREDICT)
    return pd.read_csv("predictions.csv")


def test_a_labelled_node_may_be_withdrawn(trained_on_a_label_file):
    saved("n.csv", NODES[["id", "pages"]].drop(5))
    saved("e.csv", EDGES[EDGES.ne("B005").all(axis=1)])
    cli(PREDICT)
    found = pd.read_csv("predictions.csv")
    assert (len(found), found.label.count()) == (239, 119)


@pytest.mark.parametrize("content", [None, "notes\nnone\n"])
def test_the_label_file_may_be_gone(trained_on_a_label_file, content):
    Path("labels.csv").write_text(content) if content else Path("labels.csv").unlink()
    cli(PREDICT)
    found = pd.read_csv("predictions.csv")
    assert found.drop(columns="label").equals(trained_on_a_label_file.drop(columns="label"))


def test_old_labels_stay_off_another_graph_with_the_same_ids():
    saved("labels.csv", NODES[["id", "genre"]].dropna())
    saved("n.csv", NODES[["id", "pages"]]), saved("e.csv", EDGES)
    cli(f"{FIT} --model Supervised --trainer.max_epochs 2")
    other, links, _ = books(240, seed=1)
    saved("n.csv", other[["id", "pages"]]), saved("e.csv", links)
    cli(PREDICT)
    assert pd.read_csv("predictions.csv").label.isna().all()


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_and_gaps_are_read_as_training_settled(form):
    days = pd.Series(pd.date_range("2020-01-01", periods=240, freq="5D"))
    pages = NODES.pages.astype(str).mask(NODES.index % 4 == 0, "not counted")
    nodes, none = NODES.assign(day=days.dt.strftime(form), pages=pages), EDGES[:0]
    model, rows = quick("Supervised").fit(nodes, none, "genre"), [0, 1, 2, 7]
    assert np.allclose(model.predict_proba(nodes.loc[rows], none), model.predict_proba()[rows])


def test_one_row_without_edges_gets_a_prediction():
    assert len(quick("Supervised").fit(NODES, label="genre").predict(NODES[:1])) == 1


@pytest.mark.parametrize("columns", [["pages"], ["binding", "shelf"], []])
@pytest.mark.parametrize("seed", range(3))
def test_nodes_are_known_in_a_changed_export_and_not_in_another_graph(columns, seed):
    def export(seed):
        nodes, edges, _ = books(600, seed)
        draw = np.random.default_rng(seed)
        nodes = nodes.assign(
            binding=draw.choice(["hard", "soft"], 600), shelf=draw.choice(list("abcd"), 600)
        )
        return nodes[["id", *columns, "genre"]], edges

    nodes, edges = export(seed)
    model = quick("Supervised", max_epochs=2).fit(nodes, edges[:0] if columns else edges, "genre")
    some = nodes.sample(frac=0.5, random_state=0)
    later = edges[:0] if columns else edges[edges.isin(set(some.id)).all(axis=1)]
    assert (model.predict_table(some, later).split != "none").sum() == some.genre.count()
    other, links = export(seed + 10)
    if columns:
        assert set(model.predict_table(other, later).split) == {"none"}
    else:
        with pytest.raises(GraphRegError, match="these ids name other nodes"):
            model.predict(other, links)


def test_where_the_cells_cannot_tell_the_labels_do():
    nodes = NODES[["id", "genre"]][:60].assign(binding=["hard", "soft"] * 30)
    model = quick("Supervised", max_epochs=2).fit(nodes, label="genre")
    assert "none" not in set(model.predict_table(nodes[5:]).split)
    other = nodes[5:].assign(
        genre=np.random.default_rng(0).permutation(nodes.genre[5:]), binding="hard"
    )
    assert set(model.predict_table(other).split) == {"none"}


def test_rows_without_ids_are_never_taken_for_others_or_scored_again():
    nodes = NODES.assign(price=np.random.default_rng(0).random(240)).drop(columns="id")
    model = quick("Supervised", max_epochs=2).fit(nodes, label="genre")
    new = nodes[120:].assign(genre=GENRES[120:], price=lambda rows: rows.price + 1)

    def known(table):
        return np.flatnonzero(model.predict_table(table).split != "none").tolist()

    assert known(nodes[::-1]) == list(range(120, 240))
    assert known(pd.concat([nodes, new])) == list(range(120))
    assert known(nodes.assign(pages=nodes.pages.mask(nodes.index == 3, 1))) == list(range(120))
    shifted = pd.concat([nodes.drop(100), new])
    assert known(shifted) == []
    assert 0 <= model.score(new) <= 1
    with pytest.raises(GraphRegError, match="trained on some of these rows"):
        model.score(shifted)
