"""Labels and rows that come after the fit."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import BARE, books, cli, fit, quick, saved, tables
from lightning import Trainer

from graph_reg import Auto, GraphClassifier, GraphRegError, GraphRegressor, TableDataModule
from graph_reg.insight import newcomers

# Rings of ten nodes, each of one class. Nothing else tells the classes.
SIZE = 600
NUMBERS = np.arange(SIZE)
DRAW = np.random.default_rng(0)
TRUTH = pd.Series(DRAW.choice(list("abc"), SIZE // 10).repeat(10))
RINGS = pd.DataFrame({"source": NUMBERS, "target": NUMBERS // 10 * 10 + (NUMBERS + 1) % 10})
NOISE = DRAW.random(SIZE)
FIRST, LATER = (NUMBERS < 120) & (NUMBERS % 2 == 0), NUMBERS % 2 == 0
CKPT = "--ckpt_path model.ckpt"


def export(is_labelled, truth=TRUTH):
    return pd.DataFrame({"id": NUMBERS, "x": NOISE, "y": truth.where(is_labelled)})


@pytest.mark.parametrize("method", ["Auto", "LabelPropagation"])
def test_predict_uses_new_labels_and_says_that_a_fit_would_pay(method, capsys):
    model = quick(method).fit(export(FIRST), saved("e.csv", RINGS), "y")
    assert (model.predict() == TRUTH)[~LATER].mean() < 0.6
    assert (model.predict(export(LATER), RINGS) == TRUTH)[~LATER].mean() > 0.95
    assert model.score(export(LATER), RINGS, y=TRUTH.mask(LATER)) > 0.95
    assert (model.predict(export(FIRST), RINGS) == model.predict()).all()
    model.save("model.ckpt")
    cli(f"predict {CKPT} --data.nodes {saved('later.csv', export(LATER))}")
    assert (pd.read_csv("predictions.csv").prediction == TRUTH).mean() > 0.95
    shown = capsys.readouterr().out
    assert "240 new labels beside the 60" in shown
    assert "a new fit is likely" in shown


def test_a_network_says_that_it_cannot_use_them(capsys):
    model = quick("Supervised").fit(export(FIRST), RINGS, "y").set_params(verbose=True)
    model.predict(export(FIRST | (NUMBERS == 599)), RINGS)
    shown = capsys.readouterr().out
    assert "learns from labels only in fit" in shown
    assert "a new fit is likely" not in shown


def test_what_is_scored_is_never_read():
    model = quick("Auto").fit(export(FIRST), RINGS, "y")
    chance = model.score(y=TRUTH.mask(FIRST))
    assert chance < 0.6
    assert model.score(export(NUMBERS >= 0), RINGS) == pytest.approx(chance)
    assert model.score(export(NUMBERS >= 0), RINGS, y=TRUTH.mask(FIRST)) == pytest.approx(chance)
    marked = export(NUMBERS >= 0).assign(part=np.where(LATER, "train", "test"))
    assert model.score(marked, RINGS, split="part") > 0.95
    wrong = marked.assign(y=TRUTH.where(LATER, "a"))
    first, second = (model.predict_proba(each, RINGS, split="part") for each in (marked, wrong))
    assert (first == second).all()


def test_nor_after_the_same_data_has_served_a_prediction():
    module = fit(Auto, tables(export(FIRST), RINGS, "y", test_fraction=0), epochs=10).model
    data = TableDataModule(export(NUMBERS >= 0), RINGS, "y", test_fraction=0)
    trainer = Trainer(**BARE, enable_progress_bar=False, accelerator="cpu")
    before = trainer.test(module, data, verbose=False)
    trainer.predict(module, data)
    assert trainer.test(module, data, verbose=False) == before
    assert before[0]["test/acc"] < 0.6


NODES, PAIRS, GENRES = books(300)
EDGES = PAIRS.assign(weight=np.exp(DRAW.normal(size=len(PAIRS))))
NEW = NODES.id[-3:]
IS_NEW = EDGES.source.isin(NEW) | EDGES.target.isin(NEW)


@pytest.mark.parametrize("method", ["Auto", "NASA"])
@pytest.mark.parametrize(
    ("columns", "edges", "settings"),
    [
        (["id", "pages", "genre"], PAIRS, {}),
        (["id", "pages", "genre"], EDGES, {"edge_summaries": False, "directed": True}),
        (["id", "genre"], PAIRS, {}),
        (["id", "pages", "genre"], None, {}),
        (["pages", "genre"], None, {}),
    ],
)
def test_new_rows_get_what_a_full_prediction_gives(method, columns, edges, settings):
    nodes = NODES.assign(pages=NODES.pages + NOISE[:300])[columns]
    old, own = (None, None) if edges is None else (edges[~IS_NEW], edges[IS_NEW])
    model = quick(method).fit(nodes[:-3], old, "genre", **settings)
    found, full = model.predict_new(nodes[-3:], own), model.predict_table(nodes, edges)[-3:]
    assert list(found) == [name for name in full if name != "split"]
    assert found.filter(like="p_").to_numpy() == pytest.approx(full.filter(like="p_"), abs=0.02)
    if edges is None:
        assert len(model.predict_new(nodes[-1:])) == 1


def test_the_surroundings_suffice_unless_the_call_is_close(monkeypatch):
    monkeypatch.setattr(newcomers, "_ROOMS", (40,))
    model = quick("Auto").fit(export(LATER), RINGS, "y")
    sizes, logits_of = [], newcomers.FittedModel.logits_of

    def counting(self, batch):
        sizes.append(batch.graph.num_nodes)
        return logits_of(self, batch)

    monkeypatch.setattr(newcomers.FittedModel, "logits_of", counting)
    state, row = torch.get_rng_state(), pd.DataFrame({"id": [999], "x": [0.5]})
    found = model.predict_new(row, pd.DataFrame({"source": 999, "target": [301, 302]}))
    assert found.prediction.tolist() == [TRUTH[301]]
    assert max(sizes) <= 11
    assert torch.get_rng_state().equal(state)
    model.predict_new(row, RINGS[:0])
    assert sizes[-1] == SIZE + 1


def test_a_loaded_model_is_given_its_graph_once():
    old, own = EDGES[~IS_NEW], EDGES[IS_NEW]
    fitted = GraphRegressor(max_epochs=10, verbose=False).fit(NODES[:-3], old, "pages")
    fitted.save("model.ckpt")
    model, rows = GraphRegressor.load("model.ckpt"), NODES[-3:].drop(columns="pages")
    with pytest.raises(GraphRegError, match="does not hold its graph"):
        model.predict_new(rows, own)
    found = model.hold(NODES[:-3], old).predict_new(rows, own)
    pd.testing.assert_frame_equal(found, fitted.predict_new(rows, own))
    assert (found.low < found.prediction).all()


@pytest.mark.parametrize(
    ("rows", "edges", "cause"),
    [
        (NODES[-4:], PAIRS[IS_NEW], "has B296 already"),
        (NODES[-3:], PAIRS[IS_NEW].assign(target="B999"), "B999, which is neither"),
        (NODES[-3:], PAIRS, "has no new row at either end"),
    ],
)
def test_rows_that_do_not_fit_the_graph_are_refused(rows, edges, cause):
    model = quick().fit(NODES[:-3], PAIRS[~IS_NEW], "genre")
    with pytest.raises(GraphRegError, match=cause):
        model.predict_new(rows, edges)


def test_a_model_that_is_bound_to_its_nodes_refuses():
    model = GraphClassifier("GCNLPA", max_epochs=2, verbose=False).fit(NODES, PAIRS, "genre")
    with pytest.raises(GraphRegError, match="not bound to its nodes"):
        model.hold()
